#ifndef TUNE_SEARCH_CMAES_H_
#define TUNE_SEARCH_CMAES_H_

#include <vector>

#include "gp/kernel.h"
#include "search/strategy.h"

namespace tune::internal {

// CMA-ES (Hansen, 2016) over the ordered axes, with a table of probabilities
// for each categorical one. A generation is whichever trials settle next, so no
// slot waits; a step that is too long for the present distribution is shortened
// (Hansen, 2011). Once converged it restarts with twice the population.
class Cmaes : public SearchStrategy {
 public:
  explicit Cmaes(const Encoding& encoding);

  // Starts afresh, around the best of what other strategies have found.
  void StartFrom(const Observations& observations);

  void OnSettled(const History& history, TrialId trial) override;
  std::optional<Point> Suggest(const SearchState& state,
                               Random& random) const override;

 private:
  void Restart(const Vector& mean, double step_size);
  // The best first. A missing coordinate counts as the mean's.
  std::vector<const Point*> Parents(const Observations& observations) const;
  Vector Offset(const Point& point) const;
  void AdaptNormal(const std::vector<const Point*>& parents,
                   const Vector& weights);
  void AdaptProbabilities(const std::vector<const Point*>& parents,
                          const Vector& weights);

  std::vector<Axis> axes_;
  // The axes that the normal distribution covers.
  std::vector<size_t> ordered_;
  size_t population_ = 0;
  std::vector<TrialId> generation_;
  int64_t generations_ = 0;  // Since the last start.

  Vector mean_;
  double step_size_ = 0;
  Matrix covariance_;
  Matrix factor_;  // Cholesky's, of the covariance.
  Vector step_path_;
  Vector covariance_path_;
  // By axis; empty unless categorical.
  std::vector<std::vector<double>> probabilities_;
};

}  // namespace tune::internal

#endif  // TUNE_SEARCH_CMAES_H_
