// Keeps a changed config within a conditional space.
#ifndef TUNE_SPACE_CONFORM_H_
#define TUNE_SPACE_CONFORM_H_

#include <cstdint>

#include "space/space.h"

namespace tune::internal {

// Returns `after`, a changed copy of the config `before`, with each conditional
// part made into one of its options again. A changed value that only another
// option lists, such as its name, switches to that option. The part then has
// that option's keys, constants and ranges; missing values are drawn from
// `seed`. Other parameters, and parts that were no option before, are left as
// they are. Formulas are computed afresh.
Json Conform(const Space& space, const Json& before, Json after, uint64_t seed);

}  // namespace tune::internal

#endif  // TUNE_SPACE_CONFORM_H_
