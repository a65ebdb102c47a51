#include "launch/demand.h"

#include <algorithm>
#include <set>

namespace tune::internal {

int64_t WorkersFor(const std::vector<PlacementGroup>& groups, Ledger ledger,
                   const Bundle& worker, int64_t most) {
  const auto id_of = [](int64_t added) { return static_cast<NodeId>(-added); };
  int64_t added = 0;
  std::set<PlacementGroup> misfits;
  for (const PlacementGroup& group : groups) {
    if (misfits.contains(group)) continue;
    const int64_t before = added;
    const int64_t limit = std::min(most, before + std::ssize(group.bundles));
    while (!ledger.Reserve(group)) {
      if (added < limit) {
        ledger.AddNode(id_of(++added), "", worker);
        continue;
      }
      while (added > before) ledger.RemoveNode(id_of(added--));
      misfits.insert(group);
      break;
    }
  }
  return added;
}

}  // namespace tune::internal
