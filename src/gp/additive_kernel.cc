#include "gp/additive_kernel.h"

namespace tune::internal {
namespace {

constexpr double kAdditiveShare = 0.7;

// Rational quadratic: a quarter at half of the range.
auto LikenessAlong(const Rows& points, const Vector& x, Eigen::Index axis) {
  return (1 + 4 * (points.col(axis).array() - x[axis]).square().min(1.0))
      .square()
      .inverse();
}

Eigen::ArrayXd SharesOfAxes(const Vector& parameters, Eigen::Index axes) {
  const Eigen::ArrayXd relevance =
      parameters.head(axes).array().square().inverse();
  return relevance / relevance.sum();
}

}  // namespace

Vector AdditiveKernel::Covariances(const Vector& parameters, const Rows& points,
                                   const Vector& x) const {
  const Eigen::Index axes = x.size();
  const Eigen::ArrayXd variances =
      kAdditiveShare * parameters[axes] * SharesOfAxes(parameters, axes);
  Vector sum = MaternKernel::Covariances(parameters, points, x);
  sum *= 1 - kAdditiveShare;
  for (Eigen::Index axis = 0; axis < axes; ++axis)
    sum.array() += variances[axis] * LikenessAlong(points, x, axis);
  return sum;
}

Vector AdditiveKernel::Gradient(const Vector& parameters, const Rows& points,
                                const Vector& x, const Vector& weights) const {
  const Eigen::Index axes = x.size();
  const Eigen::ArrayXd shares = SharesOfAxes(parameters, axes);
  Eigen::ArrayXd along(axes);
  for (Eigen::Index axis = 0; axis < axes; ++axis) {
    along[axis] = kAdditiveShare * parameters[axes] *
                  (weights.array() * LikenessAlong(points, x, axis)).sum();
  }
  const double additive = (shares * along).sum();
  Vector gradient = MaternKernel::Gradient(parameters, points, x, weights);
  gradient *= 1 - kAdditiveShare;
  gradient.head(axes).array() -= 2 * shares * (along - additive);
  gradient[axes] += additive;
  return gradient;
}

}  // namespace tune::internal
