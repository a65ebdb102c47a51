// Maximises an acquisition function over a space of mixed axes.
#ifndef TUNE_SEARCH_CLIMB_H_
#define TUNE_SEARCH_CLIMB_H_

#include <functional>
#include <optional>
#include <vector>

#include "search/domain.h"

namespace tune::internal {

// A finite score for each point. On an ordered axis it must take coordinates
// between the legal ones too.
using Acquisition =
    std::function<std::vector<double>(const std::vector<Point>&)>;

struct Ascent {
  std::vector<const Point*> leaders;  // Good trials, the best first.
  bool global = true;
};

// Scores draws from around the leaders and, if global, from the whole domain.
// From the best draws and the first leader it then climbs, by turns along the
// gradient and by changes to single coordinates.
std::optional<Point> Climb(const Acquisition& acquisition, const Domain& domain,
                           const Ascent& ascent, Random& random);

}  // namespace tune::internal

#endif  // TUNE_SEARCH_CLIMB_H_
