// Says how sure a winner is, in an experiment with `repeats`.
#ifndef TUNE_ANALYSIS_LUCK_H_
#define TUNE_ANALYSIS_LUCK_H_

#include <vector>

#include "json/json.h"
#include "model/types.h"
#include "tune/analysis.h"
#include "tune/fact.h"

namespace tune::internal {

// Sets the fields on repeats of the best of `trials`, which are all the
// experiment's, by id.
void AddMeans(const std::vector<TrialSummary>& trials, const Study& by,
              Best& best);

// Those fields, of a Best that has a mean.
Json MeansToJson(const Best& best);

}  // namespace tune::internal

#endif  // TUNE_ANALYSIS_LUCK_H_
