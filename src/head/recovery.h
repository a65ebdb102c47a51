#ifndef TUNE_HEAD_RECOVERY_H_
#define TUNE_HEAD_RECOVERY_H_

#include <functional>
#include <vector>

#include "spec/checked_experiment.h"

namespace tune::internal {

// Gives the orders that `check` makes of the numbers below `count`. Once all
// have passed, fetches what each one's folder lacks and its store has: on an
// empty disk, all of it. One whose record came from the store is checked again.
// Throws Error if a store cannot say what it has.
std::vector<CheckedExperiment> CheckAndRecover(
    size_t count, const std::function<CheckedExperiment(size_t)>& check,
    bool quiet);

}  // namespace tune::internal

#endif  // TUNE_HEAD_RECOVERY_H_
