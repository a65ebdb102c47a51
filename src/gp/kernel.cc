#include "gp/kernel.h"

#include <cmath>
#include <utility>

namespace tune::internal {
namespace {

auto SquaredGaps(const Rows& points, const Vector& x, Eigen::Index axis) {
  return (points.col(axis).array() - x[axis]).square().min(1.0);
}

// The distances in length scales, times the square root of 5.
Eigen::ArrayXd MaternDistances(const Vector& parameters, const Rows& points,
                               const Vector& x) {
  Eigen::ArrayXd sum = Eigen::ArrayXd::Zero(points.rows());
  for (Eigen::Index axis = 0; axis < x.size(); ++axis) {
    sum += SquaredGaps(points, x, axis) *
           (5 / (parameters[axis] * parameters[axis]));
  }
  sum = sum.sqrt();
  return sum;
}

}  // namespace

Vector Kernel::Gradient(const Vector& parameters, const Rows& points,
                        const Vector& x, const Vector& weights) const {
  constexpr double kStep = 1e-5;
  Vector gradient(parameters.size());
  for (Eigen::Index i = 0; i < parameters.size(); ++i) {
    const auto sum_at = [&](double shift) {
      Vector moved = parameters;
      moved[i] *= std::exp(shift);
      return weights.dot(Covariances(moved, points, x));
    };
    gradient[i] = (sum_at(kStep) - sum_at(-kStep)) / (2 * kStep);
  }
  return gradient;
}

MaternKernel::MaternKernel(std::vector<Prior> length_scales)
    : priors_(std::move(length_scales)) {
  priors_.push_back({.median = 1, .log_sd = 1, .low = 1e-2, .high = 1e3});
}

Vector MaternKernel::Covariances(const Vector& parameters, const Rows& points,
                                 const Vector& x) const {
  const Eigen::ArrayXd r = MaternDistances(parameters, points, x);
  return parameters[x.size()] * (1 + r + r.square() * (1.0 / 3)) * (-r).exp();
}

Vector MaternKernel::Gradient(const Vector& parameters, const Rows& points,
                              const Vector& x, const Vector& weights) const {
  const Eigen::ArrayXd r = MaternDistances(parameters, points, x);
  Eigen::ArrayXd common = parameters[x.size()] * weights.array() * (-r).exp();
  Vector gradient(parameters.size());
  gradient[x.size()] = (common * (1 + r + r.square() * (1.0 / 3))).sum();
  common *= (1 + r) * (5.0 / 3);
  for (Eigen::Index axis = 0; axis < x.size(); ++axis) {
    gradient[axis] = (common * SquaredGaps(points, x, axis)).sum() /
                     (parameters[axis] * parameters[axis]);
  }
  return gradient;
}

}  // namespace tune::internal
