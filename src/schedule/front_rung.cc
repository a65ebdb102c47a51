#include "schedule/front_rung.h"

#include <algorithm>

namespace tune::internal {

void FrontRung::Add(Losses losses, TrialId trial) {
  const auto [added, is_new] =
      entries_.emplace(trial, Entry{std::move(losses)});
  if (!is_new) return;
  Entry& entry = added->second;
  for (auto& [id, other] : entries_) {
    if (Dominates(other.losses, entry.losses)) ++entry.dominators;
    if (Dominates(entry.losses, other.losses)) ++other.dominators;
  }
}

std::pair<size_t, TrialId> FrontRung::PositionOf(TrialId trial) const {
  const auto found = entries_.find(trial);
  return {found == entries_.end() ? entries_.size() : found->second.dominators,
          trial};
}

double FrontRung::CountAhead(std::pair<size_t, TrialId> position) const {
  return static_cast<double>(
      std::ranges::count_if(entries_, [&](const auto& one) {
        return std::pair(one.second.dominators, one.first) < position;
      }));
}

bool FrontRung::FallsShort(TrialId trial) const {
  return CountAhead({PositionOf(trial).first, 0}) * factor_ >= entries_.size();
}

bool FrontRung::IsAmongBest(TrialId trial) const {
  return (CountAhead(PositionOf(trial)) + 1) * factor_ <= entries_.size();
}

}  // namespace tune::internal
