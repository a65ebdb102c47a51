#include "search/expected_improvement.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "gp/acquisition.h"

namespace tune::internal {
namespace {

// 0 inside the region, or without one.
double DistanceOutside(const std::optional<TrustRegion>& region,
                       const Matrix& rows, Eigen::Index row) {
  if (!region) return 0;
  return std::max(0.0, SquaredDistance(rows, row, region->centre, 0) /
                               std::pow(region->radius, 2) -
                           1);
}

// Keeps the order of negligible gains but not their ratios, which are so vast
// that no penalty could tell against them.
double CompressNegligible(double log_gain) {
  constexpr double kNegligible = -7;
  if (log_gain > kNegligible) return log_gain;
  return kNegligible - std::log1p(kNegligible - log_gain);
}

// Falls where the nearest trial failed. A smooth model takes a sharp border for
// noise, and would step just over it again and again.
double LogNearnessToSuccess(const Surrogate::Model& failures,
                            const Matrix& rows, Eigen::Index row) {
  double to_failure = 1;
  double to_success = 1;
  for (Eigen::Index i = 0; i < failures.points.rows(); ++i) {
    double& nearest = failures.values[i] > 0 ? to_failure : to_success;
    nearest = std::min(nearest,
                       SquaredDistance(failures.points, i, rows, row) + 1e-18);
  }
  return -4 * std::log1p(to_success / to_failure);
}

}  // namespace

ExpectedImprovement::ExpectedImprovement(
    GaussianProcess losses, std::optional<Surrogate::Model> failures,
    const std::vector<const Point*>& pending, const std::vector<Axis>& axes,
    std::optional<OutcomeModel> outcomes)
    : losses_(std::move(losses)),
      failures_(std::move(failures)),
      outcomes_(std::move(outcomes)),
      axes_(axes),
      pending_(AsRows(pending, axes)),
      pending_means_(pending_.rows()) {
  for (Eigen::Index i = 0; i < pending_.rows(); ++i) {
    pending_means_[i] = losses_.AddPending(pending_.row(i));
  }
}

Acquisition ExpectedImprovement::Over(
    double best, const std::optional<TrustRegion>& region) const {
  const Vector pending_chances = LogChanceOfMeeting(pending_);
  for (Eigen::Index i = 0; i < pending_.rows(); ++i) {
    if (DistanceOutside(region, pending_, i) < 0.5 &&
        pending_chances[i] > std::log(0.5))
      best = std::min(best, pending_means_[i]);
  }
  return [this, best, region](const std::vector<Point>& candidates) {
    std::vector<const Point*> points;
    points.reserve(candidates.size());
    for (const Point& candidate : candidates) points.push_back(&candidate);
    const Matrix rows = AsRows(points, axes_);
    const Prediction loss = losses_.Predict(rows);
    const Vector weights = LogSuccessWeight(rows);
    // Counted twice, or the search would hug the border from outside.
    const Vector chances = 2 * LogChanceOfMeeting(rows);
    std::vector<double> scores(candidates.size());
    for (size_t i = 0; i < scores.size(); ++i) {
      scores[i] = CompressNegligible(
                      LogExpectedImprovement(loss.mean[i], loss.sd[i], best) +
                      chances[i]) +
                  weights[i] + LogPendingPenalty(rows, i) -
                  20 * std::pow(DistanceOutside(region, rows, i), 2);
    }
    return scores;
  };
}

Vector ExpectedImprovement::LogChanceOfMeeting(const Matrix& rows) const {
  if (!outcomes_ || rows.rows() == 0) return Vector::Zero(rows.rows());
  return outcomes_->LogChanceOfMeeting(rows);
}

// With noise, or near an optimum, the model alone would ask for a running
// trial's point again.
double ExpectedImprovement::LogPendingPenalty(const Matrix& rows,
                                              Eigen::Index row) const {
  constexpr double kRadius = 0.02;
  double sum = 0;
  for (Eigen::Index i = 0; i < pending_.rows(); ++i) {
    const double squared =
        SquaredDistance(pending_, i, rows, row) / (kRadius * kRadius);
    if (squared < 1) sum += 4 * (std::log(squared + 1e-12) + 1 - squared);
  }
  return sum;
}

// A multiple of the log chance of success. A failure teaches the model of the
// losses nothing, so it goes on promising much there, and the chance itself
// would not outweigh that.
Vector ExpectedImprovement::LogSuccessWeight(const Matrix& rows) const {
  constexpr double kCaution = 10;
  Vector weights = Vector::Zero(rows.rows());
  if (!failures_) return weights;
  const double success = failures_->values.minCoeff();
  const double gap = failures_->values.maxCoeff() - success;
  const Prediction failure = failures_->process.Predict(rows);
  for (Eigen::Index i = 0; i < weights.size(); ++i) {
    const double z = (failure.mean[i] - success - gap / 2) /
                     std::hypot(failure.sd[i], gap / 10);
    // The logistic curve, scaled to match the normal one.
    weights[i] = -kCaution * std::log1p(std::exp(1.7 * z)) +
                 LogNearnessToSuccess(*failures_, rows, i);
  }
  return weights;
}

}  // namespace tune::internal
