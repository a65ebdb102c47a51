#ifndef TUNE_SEARCH_EXPECTED_IMPROVEMENT_H_
#define TUNE_SEARCH_EXPECTED_IMPROVEMENT_H_

#include <optional>
#include <vector>

#include "search/maximise.h"
#include "search/outcomes.h"
#include "search/surrogate.h"

namespace tune::internal {

// A ball to which a local search keeps.
struct TrustRegion {
  Matrix centre;  // One row.
  double radius = 0;
};

// How much a trial at a point promises: its log expected improvement, less for
// a chance of failure or of breaking an outcome constraint, and for nearness to
// a running trial. A running trial is believed to end as predicted (Ginsbourger
// et al., 2010).
class ExpectedImprovement {
 public:
  // `failures` is fitted to 1 for each failure and 0 for each success.
  ExpectedImprovement(GaussianProcess losses,
                      std::optional<Surrogate::Model> failures,
                      const std::vector<const Point*>& pending,
                      const std::vector<Axis>& axes,
                      std::optional<OutcomeModel> outcomes = std::nullopt);

  // For improving on `best`. It falls steeply outside the region. Valid while
  // this is.
  Acquisition Over(double best, const std::optional<TrustRegion>& region =
                                    std::nullopt) const;

 private:
  double LogPendingPenalty(const Matrix& rows, Eigen::Index row) const;
  Vector LogChanceOfMeeting(const Matrix& rows) const;
  Vector LogSuccessWeight(const Matrix& rows) const;

  GaussianProcess losses_;
  std::optional<Surrogate::Model> failures_;
  std::optional<OutcomeModel> outcomes_;
  const std::vector<Axis>& axes_;
  Matrix pending_;
  Vector pending_means_;
};

}  // namespace tune::internal

#endif  // TUNE_SEARCH_EXPECTED_IMPROVEMENT_H_
