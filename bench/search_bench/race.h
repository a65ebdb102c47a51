#ifndef TUNE_BENCH_SEARCH_BENCH_RACE_H_
#define TUNE_BENCH_SEARCH_BENCH_RACE_H_

#include <cstdint>
#include <optional>

#include "problem.h"

namespace tune::internal {

// Replays a table's learning curves in the simulator, on 4 slots, reporting the
// lowest loss so far. Gives the steps, over all trials, until one of the 3 best
// configs has been trained to its end; nothing if the search ends without that.
std::optional<int64_t> StepsToTopThree(const Problem& problem,
                                       const Json& searcher,
                                       const Json& scheduler, uint64_t seed);

}  // namespace tune::internal

#endif  // TUNE_BENCH_SEARCH_BENCH_RACE_H_
