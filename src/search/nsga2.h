#ifndef TUNE_SEARCH_NSGA2_H_
#define TUNE_SEARCH_NSGA2_H_

#include "search/sobol.h"
#include "search/strategy.h"

namespace tune::internal {

// NSGA-II (Deb et al., 2002) without generations, so that no slot waits: the
// population is the best of the trials settled so far.
class Nsga2 : public SearchStrategy {
 public:
  explicit Nsga2(const Encoding& encoding) : initial_design_(encoding) {}

  std::optional<Point> Suggest(const SearchState& state,
                               Random& random) const override;

 private:
  Sobol initial_design_;
};

}  // namespace tune::internal

#endif  // TUNE_SEARCH_NSGA2_H_
