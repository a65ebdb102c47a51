#ifndef TUNE_SEARCH_WARM_STRATEGY_H_
#define TUNE_SEARCH_WARM_STRATEGY_H_

#include <memory>
#include <span>

#include "search/source_trial.h"
#include "search/strategy.h"

namespace tune::internal {

// Starts a strategy from the trials of other searches. It tries their best
// configs first. Then it leaves the choice to `cold`, or to chance if that is
// null, and offers it each source's model as a term of its prior mean. The new
// results decide each term's weight, and a source that orders them worse than
// chance is left out for as long as it does.
std::unique_ptr<SearchStrategy> StartWarm(
    std::unique_ptr<SearchStrategy> cold, const Encoding& encoding,
    std::span<const SourceTrials> sources);

}  // namespace tune::internal

#endif  // TUNE_SEARCH_WARM_STRATEGY_H_
