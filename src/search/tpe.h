#ifndef TUNE_SEARCH_TPE_H_
#define TUNE_SEARCH_TPE_H_

#include "search/sobol.h"
#include "search/strategy.h"

namespace tune::internal {

// The tree-structured ParzenEstimator estimator (Bergstra et al., 2011), with
// one product kernel for each trial, as in BOHB (Falkner et al., 2018). Running
// trials count among the bad, which spreads parallel suggestions.
class Tpe : public SearchStrategy {
 public:
  explicit Tpe(const Encoding& encoding) : initial_design_(encoding) {}

  std::optional<Point> Suggest(const SearchState& state,
                               Random& random) const override;

 private:
  Sobol initial_design_;
};

}  // namespace tune::internal

#endif  // TUNE_SEARCH_TPE_H_
