#ifndef TUNE_SEARCH_GP_H_
#define TUNE_SEARCH_GP_H_

#include <deque>

#include "search/sobol.h"
#include "search/strategy.h"
#include "search/surrogate.h"

namespace tune::internal {

// Bayesian optimisation with a Gaussian process. Several objectives become one
// by weights drawn for each suggestion, as in ParEGO (Knowles, 2006). Once
// little is left to gain near the best trial, most suggestions descend from
// good trials elsewhere.
class Gp : public SearchStrategy {
 public:
  explicit Gp(const Encoding& encoding);

  std::optional<Point> Suggest(const SearchState& state,
                               Random& random) const override;

 private:
  Sobol initial_design_;
  Surrogate losses_;
  Surrogate failures_;
  mutable std::deque<Surrogate> margins_;  // For each outcome constraint.
};

}  // namespace tune::internal

#endif  // TUNE_SEARCH_GP_H_
