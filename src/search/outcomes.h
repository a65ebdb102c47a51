// How the searchers heed outcome constraints.
#ifndef TUNE_SEARCH_OUTCOMES_H_
#define TUNE_SEARCH_OUTCOMES_H_

#include <deque>
#include <vector>

#include "search/history.h"
#include "search/surrogate.h"

namespace tune::internal {

// Gives each trial that breaks a constraint losses worse than those of all that
// do not, and the worse the further it is from meeting them (Deb, 2000). That
// is all that a searcher which goes by ranks needs. Failures stay the worst.
void RankBreachesLast(Observations& observations);

// A Gaussian process of each constraint's margin, which gives the chance that a
// point meets them all (Gardner et al., 2014).
class OutcomeModel {
 public:
  // Adds to `surrogates` until there is one for each constraint. They must
  // outlive this.
  OutcomeModel(const Observations& observations, const std::vector<Axis>& axes,
               std::deque<Surrogate>& surrogates);

  // For each row.
  Vector LogChanceOfMeeting(const Matrix& rows) const;

 private:
  // One constraint, which is met where the process is below `limit`.
  struct Border {
    GaussianProcess process;
    double limit = 0;
  };

  std::vector<Border> borders_;
};

}  // namespace tune::internal

#endif  // TUNE_SEARCH_OUTCOMES_H_
