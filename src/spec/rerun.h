// What may change between the runs of one experiment.
#ifndef TUNE_SPEC_RERUN_H_
#define TUNE_SPEC_RERUN_H_

#include "base/setting.h"
#include "spec/spec.h"

namespace tune::internal {

// A line, such as `seed: 1 -> 2`, for each change that `setting` forbids. It
// is a key of the objects `before` and `now`. `has_grid` says whether `config`
// holds a grid.
Strings ForbiddenChanges(const Setting& setting, const Json& before,
                         const Json& now, bool has_grid);

// The keys whose change from the stored settings `before` takes --amend.
Strings AmendedKeys(const Json& before, const Spec& now);

// Throws InputError if the experiment whose last run had the stored settings
// `before` cannot go on with `now`.
void RefuseChanges(const Json& before, const Spec& now);

// A line for each setting that differs, such as `num_samples: 8 -> 16`.
Strings DescribeChanges(const Json& before, const Json& now);

}  // namespace tune::internal

#endif  // TUNE_SPEC_RERUN_H_
