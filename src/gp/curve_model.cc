#include "gp/curve_model.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "gp/cholesky.h"
#include "gp/minimise.h"

namespace tune::internal {
namespace {

using Eigen::Index;
using Cell = CurveModel::Cell;

// These bound the time of a decision. A fit factorises some tens of times.
constexpr size_t kMostScores = 200;
constexpr size_t kMostScoresToFit = 150;

// Keeps the covariance positive definite.
constexpr double kScoreJitter = 1e-3;

// The `needed` trials, and then others up to about `most` scores: half of them
// from those that came furthest, and the rest evenly from all.
std::vector<int64_t> ChooseTrials(const RungScores& table,
                                  const std::vector<int64_t>& needed,
                                  size_t most) {
  std::vector<int64_t> chosen;
  std::vector<bool> is_chosen(table.scores.size());
  size_t scores = 0;
  const auto choose = [&](const std::vector<int64_t>& trials, size_t limit) {
    for (const int64_t trial : trials) {
      if (scores >= limit) return;
      if (is_chosen[trial]) continue;
      is_chosen[trial] = true;
      chosen.push_back(trial);
      scores += table.scores[trial].size();
    }
  };
  choose(needed, std::numeric_limits<size_t>::max());
  std::vector<int64_t> others;
  for (int64_t trial = 0; trial < std::ssize(table.scores); ++trial) {
    if (!table.scores[trial].empty()) others.push_back(trial);
  }
  std::ranges::stable_sort(others, {}, [&](int64_t trial) {
    return std::pair(-std::ssize(table.scores[trial]),
                     table.scores[trial].back());
  });
  choose(others, most / 2);
  // Multiples of the golden ratio spread evenly.
  std::ranges::sort(others, {}, [](int64_t trial) {
    return static_cast<uint64_t>(trial) * 0x9e3779b97f4a7c15;
  });
  choose(others, std::max(most, scores + most / 3));
  return chosen;
}

Matrix PointsOf(const LearningCurves& curves,
                const std::vector<int64_t>& trials, Index axes) {
  Matrix points(trials.size(), axes);
  for (Index i = 0; i < points.rows(); ++i)
    points.row(i) = curves.trials()[trials[i]].point;
  return points;
}

// The cells that have a score, with the scores.
std::pair<std::vector<Cell>, Vector> ScoredCells(
    const RungScores& table, const std::vector<int64_t>& trials) {
  std::vector<Cell> cells;
  std::vector<double> scores;
  for (Index i = 0; i < std::ssize(trials); ++i) {
    Index rung = 0;
    for (const double score : table.scores[trials[i]]) {
      cells.push_back({i, rung++});
      scores.push_back(score);
    }
  }
  return {std::move(cells), Vector::Map(scores.data(), std::ssize(scores))};
}

Matrix Similarities(const Kernel& kernel, const Vector& parameters,
                    const Matrix& points) {
  const Index n = points.rows();
  Matrix similar(n, n);
  for (Index i = 0; i < n; ++i) {
    similar.col(i).tail(n - i) =
        kernel.Covariances(parameters, points.bottomRows(n - i), points.row(i));
    for (Index j = i + 1; j < n; ++j) similar(i, j) = similar(j, i);
  }
  return similar;
}

// The lower triangle.
Matrix CovarianceOf(const std::vector<Cell>& cells, const Matrix& similar,
                    const CurveCovariance& covariance) {
  const Index n = std::ssize(cells);
  Matrix all = Matrix::Zero(n, n);
  for (Index j = 0; j < n; ++j) {
    const Cell b = cells[j];
    for (Index i = j; i < n; ++i) {
      const Cell a = cells[i];
      all(i, j) =
          similar(a.member, b.member) * covariance.of_config(a.rung, b.rung) +
          (a.member == b.member ? covariance.of_trial(a.rung, b.rung) : 0);
    }
    all(j, j) += kScoreJitter;
  }
  return all;
}

// After the length scales, the parameters are these, and then a factor for the
// rate of change between each two rungs.
enum CurveParameter : Index {
  kConfigVariance,
  kTrialVariance,
  kConfigRate,
  kTrialRate,
  kFirstGap
};

std::vector<Prior> CurvePriors(const Kernel& kernel, size_t rungs) {
  std::vector<Prior> priors = kernel.Priors();
  priors.pop_back();
  priors.push_back({.median = 0.7, .log_sd = 0.7, .low = 0.02, .high = 10});
  priors.push_back({.median = 0.3, .log_sd = 1, .low = 2e-3, .high = 2});
  // Few trials reach the late rungs, and they are no fair sample, so the rates
  // move only on good evidence.
  priors.insert(priors.end(), 2 + rungs - 1,
                {.median = 1, .log_sd = 0.4, .low = 0.02, .high = 30});
  return priors;
}

CurveCovariance CovarianceAt(const Vector& logs, Index axes,
                             const std::vector<double>& times) {
  const Index rungs = std::ssize(times);
  const Vector all = logs.array().exp();
  const auto of = [&](Index parameter) { return all[axes + parameter]; };
  CurveCovariance covariance{all.head(axes + 1), Matrix(rungs, rungs),
                             Matrix(rungs, rungs)};
  covariance.kernel[axes] = 1;
  Vector place = Vector::Zero(rungs);
  for (Index k = 1; k < rungs; ++k) {
    place[k] = place[k - 1] +
               of(kFirstGap + k - 1) *
                   PriorDecorrelation(times[k - 1], times[k], times.back());
  }
  for (Index k = 0; k < rungs; ++k) {
    for (Index l = 0; l < rungs; ++l) {
      const double gap = std::abs(place[k] - place[l]);
      // Smooth in time, so that configs which have been gaining on the others
      // are expected to gain further.
      const double r = 3 * gap * of(kConfigRate);
      covariance.of_config(k, l) = of(kConfigVariance) * (1 + r) * std::exp(-r);
      covariance.of_trial(k, l) =
          of(kTrialVariance) * std::exp(-gap * of(kTrialRate));
    }
  }
  return covariance;
}

// Minus the log marginal likelihood of some trials' scores, as a function of
// the parameters' logarithms.
class CurveLikelihood {
 public:
  CurveLikelihood(const Kernel& kernel, const LearningCurves& curves,
                  const RungScores& table, Index axes)
      : kernel_(kernel), times_(table.spent) {
    const auto trials = ChooseTrials(table, {}, kMostScoresToFit);
    points_ = PointsOf(curves, trials, axes);
    std::tie(cells_, scores_) = ScoredCells(table, trials);
  }

  double operator()(const Vector& logs, Vector& gradient) const {
    const Index axes = points_.cols();
    gradient.setZero();
    if (cells_.empty()) return 0;
    const CurveCovariance at = CovarianceAt(logs, axes, times_);
    const Matrix similar = Similarities(kernel_, at.kernel, points_);
    Matrix factor = CovarianceOf(cells_, similar, at);
    if (!FactoriseInPlace(factor))
      return std::numeric_limits<double>::infinity();
    const Vector whitened = Whiten(factor, scores_);
    const Vector alpha =
        factor.transpose().triangularView<Eigen::Upper>().solve(whitened);
    const Matrix inverse = InverseFrom(factor);

    // The derivatives by each entry of `similar` and of `at`.
    const Index n = points_.rows();
    Matrix by_similar = Matrix::Zero(n, n);
    Matrix by_config = Matrix::Zero(at.of_config.rows(), at.of_config.cols());
    Matrix by_trial = by_config;
    for (Index j = 0; j < scores_.size(); ++j) {
      for (Index i = j; i < scores_.size(); ++i) {
        const Cell a = cells_[i];
        const Cell b = cells_[j];
        const double weight =
            (inverse(i, j) - alpha[i] * alpha[j]) / (i == j ? 2 : 1);
        by_similar(a.member, b.member) += weight * at.of_config(a.rung, b.rung);
        by_config(a.rung, b.rung) += weight * similar(a.member, b.member);
        if (a.member == b.member) by_trial(a.rung, b.rung) += weight;
      }
    }
    for (Index i = 0; i < n; ++i) {
      gradient.head(axes) +=
          kernel_
              .Gradient(at.kernel, points_.bottomRows(n - i), points_.row(i),
                        by_similar.col(i).tail(n - i))
              .head(axes);
    }
    constexpr double kStep = 1e-6;
    for (Index i = axes; i < logs.size(); ++i) {
      Vector moved = logs;
      moved[i] += kStep;
      const CurveCovariance near = CovarianceAt(moved, axes, times_);
      gradient[i] =
          ((near.of_config - at.of_config).cwiseProduct(by_config).sum() +
           (near.of_trial - at.of_trial).cwiseProduct(by_trial).sum()) /
          kStep;
    }
    return whitened.squaredNorm() / 2 + factor.diagonal().array().log().sum();
  }

 private:
  const Kernel& kernel_;
  const std::vector<double>& times_;
  Matrix points_;
  std::vector<Cell> cells_;
  Vector scores_;
};

// `covariance` is that of a trial's scores at the rungs before it.
Forecast ForecastFrom(double mean, Matrix covariance) {
  covariance.diagonal().array() += kScoreJitter;
  const Index last = covariance.rows() - 1;
  Forecast forecast{mean, std::vector<double>(last + 1)};
  if (!FactoriseInPlace(covariance)) return forecast;
  for (Index k = 0; k <= last; ++k)
    forecast.sds[k] = std::abs(covariance(last, k));
  return forecast;
}

}  // namespace

CurveCovariance FitCurveCovariance(const Kernel& kernel,
                                   const LearningCurves& curves,
                                   const RungScores& table) {
  const Index axes = std::ssize(kernel.Priors()) - 1;
  const std::vector<Prior> priors = CurvePriors(kernel, table.times.size());
  const auto each = [&](double Prior::*field) {
    Eigen::ArrayXd all(priors.size());
    for (Index i = 0; i < all.size(); ++i) all[i] = priors[i].*field;
    return all;
  };
  const Vector centre = each(&Prior::median).log();
  const Vector precision = each(&Prior::log_sd).square().inverse();
  const CurveLikelihood likelihood(kernel, curves, table, axes);
  const auto objective = [&](const Vector& logs, Vector& gradient) {
    const double value = likelihood(logs, gradient);
    const Vector pull = (logs - centre).cwiseProduct(precision);
    gradient += pull;
    return value + pull.dot(logs - centre) / 2;
  };
  return CovarianceAt(Minimise(objective, centre,
                               {.low = each(&Prior::low).log(),
                                .high = each(&Prior::high).log(),
                                .longest_step = 1,
                                .tolerance = 3e-2,
                                .max_steps = 15}),
                      axes, table.spent);
}

CurveModel::CurveModel(const Kernel& kernel, const CurveCovariance& covariance,
                       const LearningCurves& curves, const RungScores& table,
                       const std::vector<int64_t>& needed,
                       const std::vector<int64_t>& running)
    : kernel_(kernel), covariance_(covariance), curves_(curves), table_(table) {
  std::vector<int64_t> included = needed;
  included.insert(included.end(), running.begin(), running.end());
  trials_ = ChooseTrials(table, included, kMostScores);
  points_ = PointsOf(curves, trials_, covariance.kernel.size() - 1);
  Vector scores;
  std::tie(cells_, scores) = ScoredCells(table, trials_);
  for (const int64_t trial : running) {
    if (table.scores[trial].size() == table.times.size()) continue;
    cells_.push_back({std::ranges::find(trials_, trial) - trials_.begin(),
                      std::ssize(table.scores[trial])});
  }
  final_weights_ = Vector::Zero(points_.rows());
  if (cells_.empty()) return;
  factor_ = CovarianceOf(
      cells_, Similarities(kernel, covariance.kernel, points_), covariance);
  if (!FactoriseInPlace(factor_))
    throw Error("the model of learning curves is not positive definite");
  // A score that is as expected whitens to 0.
  const Index awaited = std::ssize(cells_) - scores.size();
  scores.conservativeResizeLike(Vector::Zero(std::ssize(cells_)));
  whitened_ = Whiten(factor_, scores);
  whitened_.tail(awaited).setZero();
  const Vector alpha =
      factor_.transpose().triangularView<Eigen::Upper>().solve(whitened_);
  const Index last = std::ssize(table.times) - 1;
  for (Index i = 0; i < alpha.size(); ++i) {
    final_weights_[cells_[i].member] +=
        alpha[i] * covariance.of_config(cells_[i].rung, last);
  }
}

std::vector<Forecast> CurveModel::OfTrials(
    const std::vector<int64_t>& trials) const {
  return Predict(PointsOf(curves_, trials, points_.cols()), trials);
}

std::vector<Forecast> CurveModel::OfPoints(const Matrix& points) const {
  return Predict(points, std::vector<int64_t>(points.rows(), -1));
}

Forecast CurveModel::OfUnknown() const {
  const Matrix prior = covariance_.of_config + covariance_.of_trial;
  return ForecastFrom(0, prior / prior(0, 0));
}

Vector CurveModel::MeansOf(const Matrix& points) const {
  Vector means(points.rows());
  for (Index i = 0; i < points.rows(); ++i) {
    means[i] = final_weights_.dot(
        kernel_.Covariances(covariance_.kernel, points_, points.row(i)));
  }
  return means;
}

std::vector<Forecast> CurveModel::Predict(
    const Matrix& points, const std::vector<int64_t>& trials) const {
  const Index rungs = std::ssize(table_.times);
  const auto rungs_left = [&](int64_t trial) {
    return rungs - (trial < 0 ? 0 : std::ssize(table_.scores[trial]));
  };
  Index columns = 0;
  for (const int64_t trial : trials) columns += rungs_left(trial);
  Matrix cross(cells_.size(), columns);
  for (Index i = 0, column = 0; i < points.rows(); ++i) {
    const Vector similar =
        kernel_.Covariances(covariance_.kernel, points_, points.row(i));
    for (Index k = rungs - rungs_left(trials[i]); k < rungs; ++k, ++column) {
      for (Index row = 0; row < cross.rows(); ++row) {
        const auto [member, rung] = cells_[row];
        cross(row, column) =
            similar[member] * covariance_.of_config(rung, k) +
            (trials_[member] == trials[i] ? covariance_.of_trial(rung, k) : 0);
      }
    }
  }
  if (cross.size() > 0) cross = WhitenColumns(factor_, std::move(cross));

  const Matrix prior = covariance_.of_config + covariance_.of_trial;
  std::vector<Forecast> forecasts;
  Index column = 0;
  for (const int64_t trial : trials) {
    const Index left = rungs_left(trial);
    const auto own = cross.middleCols(column, left);
    forecasts.push_back(ForecastFrom(own.col(left - 1).dot(whitened_),
                                     prior.bottomRightCorner(left, left) -
                                         own.transpose().lazyProduct(own)));
    column += left;
  }
  return forecasts;
}

}  // namespace tune::internal
