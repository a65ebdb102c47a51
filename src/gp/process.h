// Gaussian-process regression, as in chapters 2 and 5 of Rasmussen and Williams
// (2006). The prior mean is a constant, estimated by generalised least squares.
// Values should have a spread of about 1: see Standardise.
#ifndef TUNE_GP_PROCESS_H_
#define TUNE_GP_PROCESS_H_

#include <functional>

#include "gp/kernel.h"

namespace tune::internal {

// What is fitted: the kernel's parameters, and the noise in the values.
struct Hyperparameters {
  Vector kernel;
  double noise = 0;  // A variance.
  // After a fit: up to a term that depends only on the number of points.
  double log_posterior = 0;
  // If set, the noise at each point is so many times `noise`. Never fitted.
  Vector noise_factors = {};
};

inline constexpr Prior kNoisePrior = {
    .median = 1e-2, .log_sd = 3, .low = 1e-8, .high = 2};

// Functions of the point that are added to the prior mean, each with a weight
// that is estimated along with the constant (section 2.7 of the book).
struct Trend {
  // A row for each point, and a column for each function. Null for no trend.
  std::function<Matrix(const Matrix& points)> terms = nullptr;
  // The normal prior of each weight.
  double weight_mean = 0;
  double weight_sd = 1;
};

// The most probable hyperparameters, given at least one value. Depends on its
// arguments alone. Costs O(n^3) for each of some tens of steps.
Hyperparameters FitHyperparameters(const Kernel& kernel, const Matrix& points,
                                   const Vector& values,
                                   const Prior& noise = kNoisePrior,
                                   const Trend& trend = {});

// Of the function itself, without the noise.
struct Prediction {
  Vector mean;
  Vector sd;  // Above 0.
};

// The posterior over functions, given values at some points and fixed
// hyperparameters.
class GaussianProcess {
 public:
  // Takes at least one point, in O(n^3). The kernel must outlive this.
  GaussianProcess(const Kernel& kernel, Hyperparameters hyperparameters,
                  Matrix points, const Vector& values, Trend trend = {});

  const Hyperparameters& hyperparameters() const { return hyperparameters_; }

  // Extends the Cholesky factor, in O(n^2). The prior mean stays.
  void Add(const Vector& x, double value);

  // For a point whose value is awaited: the mean stays, and the variance
  // around the point shrinks. Returns the mean at the point.
  double AddPending(const Vector& x);

  // Costs O(n^2) for each row.
  Prediction Predict(const Matrix& points) const;
  // The means alone, in O(n^2) and then O(n) for each row.
  Vector PredictMean(const Matrix& points) const;

 private:
  Vector PriorMean(const Matrix& points) const;

  const Kernel* kernel_;
  Hyperparameters hyperparameters_;
  Matrix points_;
  Matrix factor_;    // Lower triangular, of the covariance with noise.
  Vector whitened_;  // factor_ \ (values - their prior means).
  Trend trend_;
  Vector trend_weights_;
  double mean_ = 0;
  double variance_ = 0;
};

// Shifted and scaled to mean 0 and variance 1; all 0 if they are equal.
Vector Standardise(const Vector& values);

}  // namespace tune::internal

#endif  // TUNE_GP_PROCESS_H_
