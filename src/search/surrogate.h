#ifndef TUNE_SEARCH_SURROGATE_H_
#define TUNE_SEARCH_SURROGATE_H_

#include <vector>

#include "gp/process.h"
#include "search/encoding.h"

namespace tune::internal {

// Fits Gaussian processes to trials, choosing the warp with the
// hyperparameters. It caches its last fit, so only one thread may call it.
class Surrogate {
 public:
  struct Model {
    GaussianProcess process;  // Valid while the surrogate is.
    Matrix points;
    Vector values;  // What it was fitted to.
  };

  explicit Surrogate(const std::vector<Axis>& axes);

  // `points` and `losses` have a row for each trial, oldest first. The columns
  // of `losses` are combined by `weights`. A row counts the less, the larger
  // its standard error in `errors`. Depends on its arguments alone.
  Model FitModel(const Matrix& points, const Matrix& losses,
                 const Vector& weights, const std::vector<double>& errors = {},
                 const Trend& trend = {}) const;

 private:
  // The last fit, with all that it depends on.
  struct CachedFit {
    Matrix points;
    Matrix losses;
    Vector weights;
    Matrix terms;  // Of the trend, at the points.
    double warp_strength = 1;
    Hyperparameters hyperparameters;
  };

  const CachedFit& FitTo(const Matrix& points, const Matrix& losses,
                         const Vector& weights, const Trend& trend) const;

  MaternKernel kernel_;
  mutable CachedFit fit_;
};

// For a MaternKernel over these axes.
std::vector<Prior> LengthScalePriors(const std::vector<Axis>& axes);

// Points as a surrogate takes them: an inactive coordinate is a category of its
// own, or the middle of its range.
Matrix AsRows(const std::vector<const Point*>& points,
              const std::vector<Axis>& axes);

// Between a row of each; no two categories are further apart than 1.
double SquaredDistance(const Matrix& a, Eigen::Index i, const Matrix& b,
                       Eigen::Index j);

}  // namespace tune::internal

#endif  // TUNE_SEARCH_SURROGATE_H_
