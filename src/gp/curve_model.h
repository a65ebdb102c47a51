// One Gaussian process over the config and the rung, on the scores of
// LearningCurves. A score is a smooth function of the config, plus a term of
// the trial's own. Each of the two changes from rung to rung, at a rate that is
// learned: that is how far early steps predict the end.
#ifndef TUNE_GP_CURVE_MODEL_H_
#define TUNE_GP_CURVE_MODEL_H_

#include <cstdint>
#include <vector>

#include "gp/kernel.h"
#include "gp/learning_curves.h"

namespace tune::internal {

// What is expected of a trial's final score.
struct Forecast {
  double mean = 0;
  // For each rung that it has yet to reach, the standard deviation of the
  // change that its score there will make to `mean`.
  std::vector<double> sds;
};

// The prior covariance of scores.
struct CurveCovariance {
  Vector
      kernel;  // The kernel's parameters, of which the last, a variance, is 1.
  Matrix of_config;  // Between rungs, as is `of_trial`.
  Matrix of_trial;
};

// The posterior, given a bounded number of trials. It refers to the arguments
// of its constructor.
class CurveModel {
 public:
  // It includes the `needed` trials, and takes the `running` ones to get the
  // scores that it expects at their next rungs.
  CurveModel(const Kernel& kernel, const CurveCovariance& covariance,
             const LearningCurves& curves, const RungScores& table,
             const std::vector<int64_t>& needed,
             const std::vector<int64_t>& running);

  // Each must be one of the `needed`, and short of the last rung.
  std::vector<Forecast> OfTrials(const std::vector<int64_t>& trials) const;
  // Of new trials, one at each row.
  std::vector<Forecast> OfPoints(const Matrix& points) const;
  // Of a new trial whose config is not known, but like those so far.
  Forecast OfUnknown() const;
  // The means of OfPoints alone, which is much quicker.
  Vector MeansOf(const Matrix& points) const;

  // One score of the model's, by the place of its trial in `trials_`.
  struct Cell {
    Eigen::Index member = 0;
    Eigen::Index rung = 0;
  };

 private:
  // `trials` has -1 for a new one.
  std::vector<Forecast> Predict(const Matrix& points,
                                const std::vector<int64_t>& trials) const;

  const Kernel& kernel_;
  const CurveCovariance& covariance_;
  const LearningCurves& curves_;
  const RungScores& table_;
  std::vector<int64_t> trials_;
  Matrix points_;  // Of `trials_`.
  std::vector<Cell> cells_;
  Matrix factor_;
  Vector whitened_;
  Vector final_weights_;  // Of each of `points_`, in the mean of a new trial.
};

// The most probable covariance. Depends on its arguments alone.
CurveCovariance FitCurveCovariance(const Kernel& kernel,
                                   const LearningCurves& curves,
                                   const RungScores& table);

}  // namespace tune::internal

#endif  // TUNE_GP_CURVE_MODEL_H_
