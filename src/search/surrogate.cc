#include "search/surrogate.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "search/warp.h"

namespace tune::internal {
namespace {

// What the model is fitted to. `losses` has a column for each objective.
Warped Targets(const Matrix& losses, const Vector& weights, double strength) {
  if (losses.cols() == 1) return Warp(losses, strength);
  Matrix weighted(losses.rows(), losses.cols());
  for (Eigen::Index j = 0; j < losses.cols(); ++j) {
    const Vector warped = Warp(losses.col(j), strength).values;
    weighted.col(j) = weights[j] * (warped.array() - warped.minCoeff());
  }
  // Chebyshev's scalarisation reaches the concave parts of a front too.
  return {Standardise(weighted.rowwise().maxCoeff() +
                      0.05 * weighted.rowwise().sum())};
}

// Hyperparameters change slowly, so they are fitted anew only when the
// observations have grown by a share.
size_t FittedCount(size_t available) {
  size_t count = 1;
  while (count + 1 + count / 12 <= available) count += 1 + count / 12;
  return count;
}

// Shares out the fitted noise by the standard errors. Those of a few repeats
// are rough, so each is drawn towards the median. NaN stands for a single run.
Vector NoiseFactors(const std::vector<double>& errors) {
  std::vector<double> known = errors;
  std::erase_if(
      known, [](double error) { return !(error > 0 && std::isfinite(error)); });
  if (known.empty()) return {};
  std::ranges::sort(known);
  Vector factors(errors.size());
  for (size_t i = 0; i < errors.size(); ++i) {
    const double ratio = errors[i] / known[known.size() / 2];
    factors[i] = std::isnan(ratio) ? 4 : std::min(1 + ratio * ratio, 16.0);
  }
  return factors / factors.mean();
}

}  // namespace

// Longer with more axes, as distances grow (Hvarfner et al., 2024).
std::vector<Prior> LengthScalePriors(const std::vector<Axis>& axes) {
  const double reach = std::sqrt(static_cast<double>(axes.size()));
  std::vector<Prior> priors;
  priors.reserve(axes.size());
  for (const Axis& axis : axes) {
    priors.push_back({.median = reach * (axis.categorical ? 0.8 : 0.3),
                      .log_sd = 1,
                      .low = 0.02,
                      .high = 100});
  }
  return priors;
}

Surrogate::Surrogate(const std::vector<Axis>& axes)
    : kernel_(LengthScalePriors(axes)) {}

Surrogate::Model Surrogate::FitModel(const Matrix& points, const Matrix& losses,
                                     const Vector& weights,
                                     const std::vector<double>& errors,
                                     const Trend& trend) const {
  const size_t fitted = FittedCount(points.rows());
  const CachedFit& fit =
      FitTo(points.topRows(fitted), losses.topRows(fitted), weights, trend);
  const Vector values = Targets(losses, weights, fit.warp_strength).values;
  Hyperparameters hyperparameters = fit.hyperparameters;
  hyperparameters.noise_factors = NoiseFactors(errors);
  return {GaussianProcess(kernel_, std::move(hyperparameters), points, values,
                          trend),
          points, values};
}

const Surrogate::CachedFit& Surrogate::FitTo(const Matrix& points,
                                             const Matrix& losses,
                                             const Vector& weights,
                                             const Trend& trend) const {
  const Matrix terms = trend.terms ? trend.terms(points) : Matrix();
  if (fit_.points.rows() == points.rows() &&
      fit_.terms.cols() == terms.cols() && fit_.terms == terms &&
      fit_.points == points && fit_.losses == losses &&
      fit_.weights == weights) {
    return fit_;
  }
  // For each trial. A strong warp spends the model on the good trials, which is
  // worth more to a search than the likelihood says.
  constexpr double kStrengthBonus = 0.15;
  fit_ = {points, losses, weights, terms};
  double best = -std::numeric_limits<double>::infinity();
  for (const double strength : {1.0, 0.5, 0.0}) {
    const Warped targets = Targets(losses, weights, strength);
    Hyperparameters fitted =
        FitHyperparameters(kernel_, points, targets.values, kNoisePrior, trend);
    const double likelihood = fitted.log_posterior + targets.log_jacobian +
                              kStrengthBonus * strength * points.rows();
    if (strength == 1 || likelihood > best) {
      best = likelihood;
      fit_.warp_strength = strength;
      fit_.hyperparameters = std::move(fitted);
    }
    // The likelihood has one peak, and a scalarisation has no Jacobian.
    if (likelihood < best || losses.cols() > 1) break;
  }
  return fit_;
}

Matrix AsRows(const std::vector<const Point*>& points,
              const std::vector<Axis>& axes) {
  Matrix rows(points.size(), axes.size());
  for (size_t i = 0; i < points.size(); ++i) {
    for (size_t j = 0; j < axes.size(); ++j) {
      const double x = (*points[i])[j];
      rows(i, j) = IsActive(x) ? x : axes[j].categorical ? -1 : 0.5;
    }
  }
  return rows;
}

double SquaredDistance(const Matrix& a, Eigen::Index i, const Matrix& b,
                       Eigen::Index j) {
  double sum = 0;
  for (Eigen::Index axis = 0; axis < a.cols(); ++axis) {
    const double gap = a(i, axis) - b(j, axis);
    sum += std::min(1.0, gap * gap);
  }
  return sum;
}

}  // namespace tune::internal
