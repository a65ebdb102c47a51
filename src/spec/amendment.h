// What follows from running an experiment with another space, searcher or
// scheduler. The new settings are one entry of the record, and the new plug-ins
// are replayed its whole history, so nothing that is stored has to change.
#ifndef TUNE_SPEC_AMENDMENT_H_
#define TUNE_SPEC_AMENDMENT_H_

#include <cstdint>
#include <optional>
#include <string>

#include "core/trial_table.h"
#include "spec/spec.h"

namespace tune::internal {

// Whether the scheduler of `now` cannot be relied on to resume the trials that
// the scheduler of the stored settings `before` has paused.
bool StrandsPausedTrials(const Json& before, const Spec& now);

// Tells the user what becomes of the trials so far. `planned` is the number of
// configs that the experiment now ends with, if there is a limit.
std::string DescribeAmendment(const Strings& amended_keys, const Space& space,
                              const TrialTable& trials,
                              std::optional<int64_t> planned);

}  // namespace tune::internal

#endif  // TUNE_SPEC_AMENDMENT_H_
