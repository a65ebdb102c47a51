#include "gp/process.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/error.h"
#include "gp/cholesky.h"
#include "gp/minimise.h"

namespace tune::internal {
namespace {

using Eigen::Index;

// Sets the lower triangle of `factor`. False if rounding, or the kernel, left
// the covariance indefinite.
bool Factorise(const Kernel& kernel, const Hyperparameters& hyperparameters,
               const Matrix& points, Matrix& factor) {
  const Index n = points.rows();
  factor.setZero(n, n);
  for (Index i = 0; i < n; ++i) {
    factor.col(i).tail(n - i) = kernel.Covariances(
        hyperparameters.kernel, points.bottomRows(n - i), points.row(i));
    const Vector& factors = hyperparameters.noise_factors;
    factor(i, i) +=
        hyperparameters.noise * (factors.size() > 0 ? factors[i] : 1);
  }
  return FactoriseInPlace(factor);
}

// The most probable prior mean, and what it leaves of the values.
struct MeanFit {
  double constant = 0;
  Vector whitened;  // The values less the mean.
  Vector trend_weights = {};
  double penalty = 0;  // Minus the log prior of those weights.
};

MeanFit FitConstant(const Matrix& factor, const Vector& values) {
  const Vector ones = Whiten(factor, Vector::Ones(values.size()));
  const Vector whitened = Whiten(factor, values);
  const double mean = ones.dot(whitened) / ones.squaredNorm();
  return {mean, whitened - mean * ones};
}

Matrix TermsAt(const Trend& trend, const Matrix& points) {
  return trend.terms ? trend.terms(points) : Matrix();
}

// A ridge regression of the values on the trend's `terms`, once each is centred
// and whitened.
MeanFit FitMean(const Matrix& factor, const Vector& values, const Trend& trend,
                const Matrix& terms) {
  MeanFit fit = FitConstant(factor, values);
  const Index count = terms.cols();
  if (count == 0) return fit;
  Matrix centred(terms.rows(), count);
  for (Index j = 0; j < count; ++j)
    centred.col(j) = FitConstant(factor, terms.col(j)).whitened;
  const double precision = 1 / (trend.weight_sd * trend.weight_sd);
  Matrix normal = centred.transpose().lazyProduct(centred);
  normal.diagonal().array() += precision;
  const Vector pull = centred.transpose().lazyProduct(fit.whitened).array() +
                      precision * trend.weight_mean;
  // Rounding can leave it indefinite if two terms are alike.
  const Vector weights =
      FactoriseInPlace(normal)
          ? Vector(normal.transpose().triangularView<Eigen::Upper>().solve(
                Whiten(normal, pull)))
          : Vector::Constant(count, trend.weight_mean);
  fit = FitConstant(factor, values - terms.lazyProduct(weights));
  fit.trend_weights = weights;
  fit.penalty =
      precision * (weights.array() - trend.weight_mean).square().sum() / 2;
  return fit;
}

Hyperparameters FromLogarithms(const Vector& logs) {
  return {logs.head(logs.size() - 1).array().exp(),
          std::exp(logs[logs.size() - 1])};
}

// Minus the log marginal likelihood, up to a constant.
double NegativeLogLikelihood(const Kernel& kernel, const Matrix& points,
                             const Vector& values, const Trend& trend,
                             const Matrix& terms, const Vector& logs,
                             Vector& gradient) {
  const Hyperparameters at = FromLogarithms(logs);
  Matrix factor;
  if (!Factorise(kernel, at, points, factor)) {
    return std::numeric_limits<double>::infinity();
  }
  const MeanFit mean = FitMean(factor, values, trend, terms);
  const Vector& whitened = mean.whitened;
  const Vector alpha =
      factor.transpose().triangularView<Eigen::Upper>().solve(whitened);
  const Matrix inverse = InverseFrom(factor);
  gradient.setZero();
  for (Index i = 0, n = points.rows(); i < n; ++i) {
    Vector weights = inverse.col(i).tail(n - i) - alpha[i] * alpha.tail(n - i);
    weights[0] /= 2;  // The others stand for the upper triangle too.
    gradient.head(at.kernel.size()) += kernel.Gradient(
        at.kernel, points.bottomRows(n - i), points.row(i), weights);
    gradient[at.kernel.size()] += weights[0] * at.noise;
  }
  return whitened.squaredNorm() / 2 + factor.diagonal().array().log().sum() +
         mean.penalty;
}

}  // namespace

Hyperparameters FitHyperparameters(const Kernel& kernel, const Matrix& points,
                                   const Vector& values, const Prior& noise,
                                   const Trend& trend) {
  const Matrix terms = TermsAt(trend, points);
  std::vector<Prior> priors = kernel.Priors();
  priors.push_back(noise);
  const auto each = [&](double Prior::*field) {
    Eigen::ArrayXd all(priors.size());
    for (Index i = 0; i < all.size(); ++i) all[i] = priors[i].*field;
    return all;
  };
  const Vector centre = each(&Prior::median).log();
  const Vector precision = each(&Prior::log_sd).square().inverse();
  double least = std::numeric_limits<double>::infinity();
  const auto objective = [&](const Vector& logs, Vector& gradient) {
    const double likelihood_term = NegativeLogLikelihood(
        kernel, points, values, trend, terms, logs, gradient);
    const Vector pull = (logs - centre).cwiseProduct(precision);
    gradient += pull;
    const double value = likelihood_term + pull.dot(logs - centre) / 2;
    least = std::min(least, value);
    return value;
  };
  Hyperparameters fit =
      FromLogarithms(Minimise(objective, centre,
                              {.low = each(&Prior::low).log(),
                               .high = each(&Prior::high).log(),
                               .longest_step = 2,
                               .tolerance = 5e-3,
                               .max_steps = 40}));
  fit.log_posterior = -least;
  return fit;
}

GaussianProcess::GaussianProcess(const Kernel& kernel,
                                 Hyperparameters hyperparameters, Matrix points,
                                 const Vector& values, Trend trend)
    : kernel_(&kernel),
      hyperparameters_(std::move(hyperparameters)),
      points_(std::move(points)),
      trend_(std::move(trend)),
      variance_(kernel.Covariances(hyperparameters_.kernel, points_.topRows(1),
                                   points_.row(0))[0]) {
  while (!Factorise(kernel, hyperparameters_, points_, factor_)) {
    if (!(hyperparameters_.noise < variance_)) {
      throw Error("the kernel is not positive definite");
    }
    hyperparameters_.noise =
        std::max(hyperparameters_.noise * 10, variance_ * 1e-12);
  }
  MeanFit fit = FitMean(factor_, values, trend_, TermsAt(trend_, points_));
  mean_ = fit.constant;
  whitened_ = std::move(fit.whitened);
  trend_weights_ = std::move(fit.trend_weights);
}

Vector GaussianProcess::PriorMean(const Matrix& points) const {
  Vector mean = Vector::Constant(points.rows(), mean_);
  if (trend_.terms) mean += trend_.terms(points).lazyProduct(trend_weights_);
  return mean;
}

void GaussianProcess::Add(const Vector& x, double value) {
  const Index n = points_.rows();
  const Vector row = Whiten(
      factor_, kernel_->Covariances(hyperparameters_.kernel, points_, x));
  const double pivot =
      std::sqrt(std::max(variance_ - row.squaredNorm(), variance_ * 1e-12) +
                hyperparameters_.noise);
  const double residual =
      value - PriorMean(x.transpose())[0] - row.dot(whitened_);
  points_.conservativeResize(n + 1, Eigen::NoChange);
  points_.row(n) = x;
  factor_.conservativeResize(n + 1, n + 1);
  factor_.col(n).setZero();
  factor_.row(n).head(n) = row;
  factor_(n, n) = pivot;
  whitened_.conservativeResize(n + 1);
  whitened_[n] = residual / pivot;
}

double GaussianProcess::AddPending(const Vector& x) {
  const double mean = Predict(x.transpose()).mean[0];
  Add(x, mean);
  return mean;
}

Prediction GaussianProcess::Predict(const Matrix& points) const {
  Matrix cross(points_.rows(), points.rows());
  for (Index i = 0; i < points.rows(); ++i) {
    cross.col(i) =
        kernel_->Covariances(hyperparameters_.kernel, points_, points.row(i));
  }
  cross = WhitenColumns(factor_, std::move(cross));
  Prediction prediction{PriorMean(points), Vector(points.rows())};
  for (Index i = 0; i < points.rows(); ++i) {
    prediction.mean[i] += cross.col(i).dot(whitened_);
    prediction.sd[i] = std::sqrt(
        std::max(variance_ - cross.col(i).squaredNorm(), variance_ * 1e-14));
  }
  return prediction;
}

Vector GaussianProcess::PredictMean(const Matrix& points) const {
  const Vector alpha =
      factor_.transpose().triangularView<Eigen::Upper>().solve(whitened_);
  Vector mean = PriorMean(points);
  for (Index i = 0; i < points.rows(); ++i) {
    mean[i] += alpha.dot(
        kernel_->Covariances(hyperparameters_.kernel, points_, points.row(i)));
  }
  return mean;
}

Vector Standardise(const Vector& values) {
  if (values.size() == 0 || values.minCoeff() == values.maxCoeff()) {
    return Vector::Zero(values.size());
  }
  // Scaled first, so that no square overflows.
  Eigen::ArrayXd scaled = values / values.cwiseAbs().maxCoeff();
  scaled -= scaled.mean();
  return scaled / std::sqrt(scaled.square().mean());
}

}  // namespace tune::internal
