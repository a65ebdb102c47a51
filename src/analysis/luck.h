// Says how sure a winner is, in an experiment with `repeats`.
#ifndef TUNE_ANALYSIS_LUCK_H_
#define TUNE_ANALYSIS_LUCK_H_

#include <vector>

#include "json/json.h"
#include "model/types.h"
#include "tune/analysis.h"

namespace tune::internal {

// Sets `mean` and `indistinguishable` of the best of `trials`, which are all
// the experiment's, by id.
void AddMeans(const std::vector<TrialSummary>& trials, const Study& by,
              Best& best);

// `mean`, `standard_error` and `repeats`.
Json ToJson(const Mean& mean);

}  // namespace tune::internal

#endif  // TUNE_ANALYSIS_LUCK_H_
