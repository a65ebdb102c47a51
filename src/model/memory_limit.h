#ifndef TUNE_MODEL_MEMORY_LIMIT_H_
#define TUNE_MODEL_MEMORY_LIMIT_H_

#include "model/rules.h"

namespace tune::internal {

// Throws InputError if `enforce_memory` is set, and a trial with this request
// would have no `memory` to be held to.
void RequireMemoryToEnforce(const Rules& rules, const PlacementGroup& request);

// The same before any trial exists, as far as the experiment's settings tell.
void RequireMemoryToEnforce(const Rules& rules, const Field& root);

}  // namespace tune::internal

#endif  // TUNE_MODEL_MEMORY_LIMIT_H_
