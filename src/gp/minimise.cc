#include "gp/minimise.h"

#include <algorithm>
#include <cmath>

namespace tune::internal {
namespace {

// 1 for each coordinate that may move downhill, else 0.
Vector FreeCoordinates(const Vector& x, const Vector& gradient,
                       const MinimiseOptions& options) {
  Vector free(x.size());
  for (Eigen::Index i = 0; i < x.size(); ++i) {
    const bool held =
        gradient[i] > 0 ? x[i] <= options.low[i] : x[i] >= options.high[i];
    free[i] = held ? 0 : 1;
  }
  return free;
}

}  // namespace

Vector Minimise(const Differentiable& function, Vector start,
                const MinimiseOptions& options) {
  constexpr int kMaxBacktracks = 8;
  Vector x = std::move(start);
  Vector gradient(x.size());
  Vector next_gradient(x.size());
  double value = function(x, gradient);
  if (!std::isfinite(value) || x.size() == 0) return x;
  Matrix inverse_hessian = Matrix::Identity(x.size(), x.size());
  bool scaled = false;
  for (int step = 0; step < options.max_steps; ++step) {
    const Vector free = FreeCoordinates(x, gradient, options);
    Vector direction = gradient.cwiseProduct(free);
    direction =
        -inverse_hessian.lazyProduct(direction).cwiseProduct(free).eval();
    if (!(-direction.dot(gradient) > options.tolerance)) break;
    direction *=
        std::min(1.0, options.longest_step / direction.cwiseAbs().maxCoeff());

    Vector next;
    double next_value = value;
    for (int i = 0; i < kMaxBacktracks && !(next_value < value); ++i) {
      next = (x + direction).cwiseMax(options.low).cwiseMin(options.high);
      next_value = function(next, next_gradient);
      if (!std::isfinite(next_value)) next_value = value;
      direction *= 0.25;
    }
    if (!(next_value < value)) break;

    const Vector moved = next - x;
    const Vector change = (next_gradient - gradient).cwiseProduct(free);
    if (const double curvature = moved.dot(change); curvature > 1e-12) {
      if (!scaled) inverse_hessian *= curvature / change.squaredNorm();
      scaled = true;
      const Vector mapped = inverse_hessian.lazyProduct(change) / curvature;
      const Vector half =
          moved * ((1 / curvature + change.dot(mapped) / curvature) / 2) -
          mapped;
      inverse_hessian += half.lazyProduct(moved.transpose()) +
                         moved.lazyProduct(half.transpose());
    }
    x = next;
    value = next_value;
    gradient = next_gradient;
  }
  return x;
}

}  // namespace tune::internal
