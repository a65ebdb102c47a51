#ifndef TUNE_SEARCH_SOBOL_H_
#define TUNE_SEARCH_SOBOL_H_

#include <array>
#include <cstdint>
#include <vector>

#include "search/strategy.h"

namespace tune::internal {

// A Sobol' sequence with Owen's scrambling, one for each cell of the grid. The
// first 19 axes have the direction numbers of Joe and Kuo (2008), and any
// others random ones.
class Sobol : public SearchStrategy {
 public:
  explicit Sobol(const Encoding& encoding);

  std::optional<Point> Suggest(const SearchState& state,
                               Random& random) const override;

 private:
  std::vector<std::array<uint32_t, 32>> directions_;
};

}  // namespace tune::internal

#endif  // TUNE_SEARCH_SOBOL_H_
