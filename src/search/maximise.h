// Maximises an acquisition function over a space of mixed axes.
#ifndef TUNE_SEARCH_MAXIMISE_H_
#define TUNE_SEARCH_MAXIMISE_H_

#include <functional>
#include <optional>
#include <vector>

#include "search/domain.h"

namespace tune::internal {

// A finite score for each point. On an ordered axis it must take coordinates
// between the legal ones too.
using Acquisition =
    std::function<std::vector<double>(const std::vector<Point>&)>;

// Where a search for the maximum begins.
struct StartingPoints {
  std::vector<const Point*> incumbents;  // Good trials, the best first.
  bool global = true;  // Also from draws over the whole domain.
};

// The best point that it finds and the domain accepts. It scores draws from
// around the incumbents and, if global, from the whole domain. From the best
// draws and the first incumbent it then searches locally, by turns along the
// gradient and by changes to single coordinates.
std::optional<Point> MaximiseAcquisition(const Acquisition& acquisition,
                                         const Domain& domain,
                                         const StartingPoints& starts,
                                         Random& random);

}  // namespace tune::internal

#endif  // TUNE_SEARCH_MAXIMISE_H_
