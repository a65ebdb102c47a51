#ifndef TUNE_SEARCH_SOURCE_MODEL_H_
#define TUNE_SEARCH_SOURCE_MODEL_H_

#include <deque>
#include <vector>

#include "search/source_trial.h"
#include "search/surrogate.h"

namespace tune::internal {

// What one source of a warm start says about our space: its trials as points,
// and a Gaussian process of each objective. Those are fitted at the first use,
// so only one thread may call it.
class SourceModel {
 public:
  // `encoding` must outlive this.
  SourceModel(const Encoding& encoding, const SourceTrials& trials);
  SourceModel(const SourceModel&) = delete;
  SourceModel& operator=(const SourceModel&) = delete;

  // Its trials that did not fail and lie in or near the space, the best first.
  // An axis that the source lacks is inactive.
  const std::vector<Point>& ranked() const { return ranked_; }

  // The loss at rows as AsRows makes them, on a scale on which the source's own
  // have a standard deviation of 1. Some trial must be ranked.
  Vector Predict(Matrix rows, size_t objective) const;

 private:
  const std::vector<Axis>& axes_;
  std::vector<Point> ranked_;
  Matrix rows_;  // What the processes are fitted to, as is `losses_`.
  Matrix losses_;
  std::vector<Eigen::Index> unknown_axes_;  // No trial has a value there.
  mutable std::deque<Surrogate> surrogates_;
  mutable std::vector<GaussianProcess> processes_;
};

}  // namespace tune::internal

#endif  // TUNE_SEARCH_SOURCE_MODEL_H_
