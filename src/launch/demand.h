#ifndef TUNE_LAUNCH_DEMAND_H_
#define TUNE_LAUNCH_DEMAND_H_

#include <vector>

#include "placement/ledger.h"

namespace tune::internal {

// How many more nodes like `worker`, up to `most`, would let these groups start
// beside what runs. A group that even all of them would not hold asks for none.
int64_t WorkersFor(const std::vector<PlacementGroup>& groups, Ledger ledger,
                   const Bundle& worker, int64_t most);

}  // namespace tune::internal

#endif  // TUNE_LAUNCH_DEMAND_H_
