// How the searchers `auto` and `gp` propose once a scheduler cuts trials short.
#ifndef TUNE_SEARCH_CURVE_SEARCHER_H_
#define TUNE_SEARCH_CURVE_SEARCHER_H_

#include <cstdint>
#include <memory>

#include "search/encoding.h"
#include "search/policy.h"
#include "tune/searcher.h"

namespace tune::internal {

// Leaves the choice to `base` until there are `startup_trials` and one has been
// cut short. From then on it proposes by a model of the learning curves: that
// of `policy`, which must outlive it, or if that is null, its own.
std::unique_ptr<Searcher> LearnFromCurves(
    std::unique_ptr<Searcher> base, std::shared_ptr<const Encoding> encoding,
    const Study& study, int64_t startup_trials, TrainingPolicy* policy);

}  // namespace tune::internal

#endif  // TUNE_SEARCH_CURVE_SEARCHER_H_
