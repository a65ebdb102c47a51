#include "gp/bandit.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/random.h"
#include "gp/process.h"

namespace tune::internal {
namespace {

// variance * exp(-distance^2 / length - rate * |time apart| / 2), where the
// first coordinate is the time and the distance is over the others.
class TimeVaryingKernel : public Kernel {
 public:
  std::vector<Prior> Priors() const override {
    return {{.median = 1, .log_sd = 1},
            {.median = 1, .log_sd = 1, .low = 1e-2},
            {.median = 0.1, .log_sd = 2, .high = 50}};
  }

  Vector Covariances(const Vector& parameters, const Rows& points,
                     const Vector& x) const override {
    return parameters[0] * (-Distances(points, x) / parameters[1] -
                            Ages(points, x) * parameters[2])
                               .exp();
  }

  Vector Gradient(const Vector& parameters, const Rows& points, const Vector& x,
                  const Vector& weights) const override {
    const Eigen::ArrayXd terms =
        weights.array() * Covariances(parameters, points, x).array();
    return Vector{{terms.sum(),
                   (terms * Distances(points, x)).sum() / parameters[1],
                   -(terms * Ages(points, x)).sum() * parameters[2]}};
  }

 private:
  static Eigen::ArrayXd Distances(const Rows& points, const Vector& x) {
    Eigen::ArrayXd sum = Eigen::ArrayXd::Zero(points.rows());
    for (Eigen::Index axis = 1; axis < x.size(); ++axis)
      sum += (points.col(axis).array() - x[axis]).square();
    return sum;
  }

  static Eigen::ArrayXd Ages(const Rows& points, const Vector& x) {
    return (points.col(0).array() - x[0]).abs() / 2;
  }
};

// Moves values that are out of all proportion, as a penalty of 1e10 is, to the
// nearest end of the others, whose differences they would otherwise flatten.
// They are a minority, beyond a gap that dwarfs the size of all the rest.
void ClampOutliers(Vector& values) {
  constexpr double kGapRatio = 1e4;
  std::vector<double> sizes(values.begin(), values.end());
  for (double& size : sizes) size = std::abs(size);
  std::ranges::sort(sizes);
  const auto gap =
      std::adjacent_find(sizes.begin() + std::ssize(sizes) / 2, sizes.end(),
                         [](double below, double above) {
                           return below > 0 && above > kGapRatio * below;
                         });
  if (gap == sizes.end()) return;
  double low = *gap;
  double high = -*gap;
  for (const double value : values) {
    if (std::abs(value) > *gap) continue;
    low = std::min(low, value);
    high = std::max(high, value);
  }
  values = values.cwiseMax(low).cwiseMin(high);
}

// Maps contexts so that the present and all past ones lie in [0, 1].
class UnitScaler {
 public:
  UnitScaler(const std::vector<Pull>& pulls, Context now)
      : low_(now), high_(now) {
    for (const Pull& pull : pulls) {
      const auto [time, level] = pull.context;
      low_ = {std::min(low_.time, time), std::min(low_.level, level)};
      high_ = {std::max(high_.time, time), std::max(high_.level, level)};
    }
  }

  Vector Of(Context at, const Arm& arm) const {
    Vector x(arm.size() + 2);
    x[0] = Share(at.time, low_.time, high_.time);
    x[1] = Share(at.level, low_.level, high_.level);
    std::ranges::copy(arm, x.data() + 2);
    return x;
  }

 private:
  // Halved first, so that no difference overflows.
  static double Share(double value, double low, double high) {
    const double span = high / 2 - low / 2;
    return span > 0 ? (value / 2 - low / 2) / span : 0;
  }

  Context low_;
  Context high_;
};

}  // namespace

std::vector<Arm> RankArms(std::vector<Pull> pulls, Context now,
                          const std::vector<Arm>& pending, uint64_t seed) {
  Vector levels(pulls.size() + 1);
  for (size_t i = 0; i < pulls.size(); ++i) levels[i] = pulls[i].context.level;
  levels[pulls.size()] = now.level;
  ClampOutliers(levels);
  for (size_t i = 0; i < pulls.size(); ++i) pulls[i].context.level = levels[i];
  now.level = levels[pulls.size()];

  const UnitScaler scaler(pulls, now);
  const size_t controls = pulls[0].arm.size();
  Matrix points(pulls.size(), controls + 2);
  Vector rewards(pulls.size());
  for (Eigen::Index i = 0; i < rewards.size(); ++i) {
    points.row(i) = scaler.Of(pulls[i].context, pulls[i].arm);
    rewards[i] = pulls[i].reward;
  }
  ClampOutliers(rewards);
  rewards = Standardise(rewards).cwiseMax(-2).cwiseMin(2);
  const TimeVaryingKernel kernel;
  GaussianProcess process(kernel, FitHyperparameters(kernel, points, rewards),
                          points, rewards);
  for (const Arm& arm : pending) process.AddPending(scaler.Of(now, arm));
  const double kappa = std::sqrt(
      0.2 + std::max(0.0, std::log(0.4 * static_cast<double>(pulls.size()))));

  // The first round covers the box; later ones close in on the best so far.
  constexpr int kPerRound = 100;
  Random random(seed);
  std::multimap<double, Arm> by_negated_bound;
  for (const double spread : {0.0, 0.2, 0.07, 0.02}) {
    std::vector<Arm> arms(kPerRound, spread == 0
                                         ? Arm(controls)
                                         : by_negated_bound.begin()->second);
    Matrix candidates(kPerRound, points.cols());
    for (int i = 0; i < kPerRound; ++i) {
      for (double& control : arms[i]) {
        control = spread == 0 ? random.Unit()
                              : std::clamp(control + spread * random.Normal(),
                                           0.0, 1.0);
      }
      candidates.row(i) = scaler.Of(now, arms[i]);
    }
    const Prediction prediction = process.Predict(candidates);
    for (int i = 0; i < kPerRound; ++i) {
      by_negated_bound.emplace(-prediction.mean[i] - kappa * prediction.sd[i],
                               std::move(arms[i]));
    }
  }
  std::vector<Arm> ranked;
  ranked.reserve(by_negated_bound.size());
  for (auto& [bound, arm] : by_negated_bound) ranked.push_back(std::move(arm));
  return ranked;
}

}  // namespace tune::internal
