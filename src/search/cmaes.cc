#include "search/cmaes.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "gp/cholesky.h"

namespace tune::internal {
namespace {

constexpr double kFirstStepSize = 0.25;

Vector RankWeights(size_t parents) {
  Vector weights(parents);
  for (size_t i = 0; i < parents; ++i) {
    weights[i] = std::log((parents + 0.5) / (i + 1));
  }
  return weights / weights.sum();
}

// The learning rates of Hansen's tutorial, in its symbols.
struct LearningRates {
  LearningRates(double n, const Vector& weights)
      : mu_eff(1 / weights.squaredNorm()),
        c_sigma((mu_eff + 2) / (n + mu_eff + 5)),
        d_sigma(1 + c_sigma +
                2 * std::max(0.0, std::sqrt((mu_eff - 1) / (n + 1)) - 1)),
        c_c((4 + mu_eff / n) / (n + 4 + 2 * mu_eff / n)),
        c_1(2 / ((n + 1.3) * (n + 1.3) + mu_eff)),
        c_mu(std::min(1 - c_1, 2 * (mu_eff - 1.75 + 1 / mu_eff) /
                                   ((n + 2) * (n + 2) + mu_eff))),
        chi(std::sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n * n))) {}

  double mu_eff, c_sigma, d_sigma, c_c, c_1, c_mu, chi;
};

}  // namespace

Cmaes::Cmaes(const Encoding& encoding) : axes_(encoding.axes()) {
  for (size_t i = 0; i < axes_.size(); ++i) {
    if (!axes_[i].categorical) ordered_.push_back(i);
  }
  population_ =
      4 + static_cast<size_t>(3 * std::log(std::max<size_t>(2, axes_.size())));
  Restart(Vector::Constant(std::ssize(ordered_), 0.5), kFirstStepSize);
}

void Cmaes::Restart(const Vector& mean, double step_size) {
  generations_ = 0;
  mean_ = mean;
  step_size_ = step_size;
  covariance_ = factor_ = Matrix::Identity(mean_.size(), mean_.size());
  step_path_ = covariance_path_ = Vector::Zero(mean_.size());
  probabilities_.clear();
  for (const Axis& axis : axes_) {
    auto& shares =
        probabilities_.emplace_back(axis.categorical ? axis.size : 0);
    for (size_t i = 0; i < shares.size(); ++i) shares[i] = 1 / axis.RarityOf(i);
  }
}

void Cmaes::StartFrom(const Observations& observations) {
  const std::vector<const Point*> parents = Parents(observations);
  if (parents.empty() || ordered_.empty()) return;
  mean_ += Offset(*parents[0]);
  const double spread =
      Offset(*parents.back()).norm() / std::sqrt(mean_.size());
  Restart(mean_, std::clamp(spread, 1e-3, kFirstStepSize));
}

std::vector<const Point*> Cmaes::Parents(
    const Observations& observations) const {
  std::vector<const Point*> parents;
  for (const size_t index : BestFirst(observations.losses)) {
    if (parents.size() < population_ / 2 && !observations.failed[index]) {
      parents.push_back(observations.points[index]);
    }
  }
  return parents;
}

Vector Cmaes::Offset(const Point& point) const {
  Vector offset(mean_.size());
  for (Eigen::Index i = 0; i < offset.size(); ++i) {
    const double x = point[ordered_[i]];
    offset[i] = IsActive(x) ? x - mean_[i] : 0;
  }
  return offset;
}

void Cmaes::OnSettled(const History& history, TrialId trial) {
  std::erase(generation_, trial);  // It may have failed, and been reopened.
  generation_.push_back(trial);
  if (generation_.size() < population_) return;
  const auto parents =
      Parents(history.GetObservations(std::exchange(generation_, {})));
  if (parents.empty()) {  // All failed, so look further afield.
    step_size_ *= step_size_ < 2 * kFirstStepSize ? 1.5 : 1;
    return;
  }
  const Vector weights = RankWeights(parents.size());
  AdaptProbabilities(parents, weights);
  if (ordered_.empty()) return;
  AdaptNormal(parents, weights);

  constexpr double kConverged = 1e-9;
  factor_ = covariance_.triangularView<Eigen::Lower>();
  const bool definite = FactoriseInPlace(factor_);
  const double widest = std::sqrt(covariance_.diagonal().maxCoeff());
  step_size_ = std::min(step_size_, 2 * kFirstStepSize / widest);
  if (!definite || !(step_size_ * widest > kConverged)) {
    Random random(DeriveSeed(history.study().seed, history.settled_count()));
    for (double& x : mean_) x = random.Unit();
    population_ = std::min(2 * population_, History::kCapacity);
    Restart(mean_, kFirstStepSize);
  }
}

void Cmaes::AdaptNormal(const std::vector<const Point*>& parents,
                        const Vector& weights) {
  const auto n = static_cast<double>(mean_.size());
  const LearningRates r(n, weights);
  const double longest = std::sqrt(n) + 2 * n / (n + 2);
  Vector shift = Vector::Zero(mean_.size());
  Matrix scatter = Matrix::Zero(mean_.size(), mean_.size());
  for (size_t i = 0; i < parents.size(); ++i) {
    Vector step = Offset(*parents[i]) / step_size_;
    step *= longest / std::max(longest, Whiten(factor_, step).norm());
    shift += weights[i] * step;
    scatter += weights[i] * step.lazyProduct(step.transpose());
  }
  mean_ += step_size_ * shift;

  const auto gain = [&](double rate) {
    return std::sqrt(rate * (2 - rate) * r.mu_eff);
  };
  step_path_ =
      (1 - r.c_sigma) * step_path_ + gain(r.c_sigma) * Whiten(factor_, shift);
  const double maturity =
      std::sqrt(1 - std::pow(1 - r.c_sigma, 2.0 * ++generations_));
  const bool steady =
      step_path_.norm() / maturity < (1.4 + 2 / (n + 1)) * r.chi;
  covariance_path_ =
      (1 - r.c_c) * covariance_path_ + (steady ? gain(r.c_c) : 0) * shift;
  const double kept =
      1 - r.c_1 - r.c_mu + (steady ? 0 : r.c_1 * r.c_c * (2 - r.c_c));
  covariance_ =
      kept * covariance_ + r.c_mu * scatter +
      r.c_1 * covariance_path_.lazyProduct(covariance_path_.transpose());
  step_size_ *= std::exp(
      std::min(1.0, r.c_sigma / r.d_sigma * (step_path_.norm() / r.chi - 1)));
}

void Cmaes::AdaptProbabilities(const std::vector<const Point*>& parents,
                               const Vector& weights) {
  constexpr double kRate = 0.3;
  for (size_t axis = 0; axis < axes_.size(); ++axis) {
    for (size_t i = 0; i < parents.size() && axes_[axis].categorical; ++i) {
      const double category = (*parents[i])[axis];
      if (!IsActive(category)) continue;
      for (double& probability : probabilities_[axis])
        probability *= 1 - kRate * weights[i];
      probabilities_[axis][static_cast<size_t>(category)] += kRate * weights[i];
    }
  }
}

std::optional<Point> Cmaes::Suggest(const SearchState& state,
                                    Random& random) const {
  return FirstAccepted(state.domain, random, [&](int attempt) {
    // No stepped or categorical axis freezes, least of all amid tried points.
    const double stray = (0.3 + attempt / 20.0) / axes_.size();
    Point point(axes_.size(), kInactive);
    for (size_t i = 0; i < axes_.size(); ++i) {
      if (probabilities_[i].empty() || random.Unit() < stray) continue;
      double pick = random.Unit();
      size_t category = 0;
      while (category + 1 < probabilities_[i].size() &&
             (pick -= probabilities_[i][category]) >= 0) {
        ++category;
      }
      point[i] = static_cast<double>(category);
    }
    Vector normal(mean_.size());
    for (double& z : normal) z = random.Normal();
    const Vector drawn = mean_ + step_size_ * factor_.lazyProduct(normal);
    for (Eigen::Index i = 0; i < drawn.size(); ++i) {
      const double jump =
          random.Unit() < stray ? axes_[ordered_[i]].spacing() : 0;
      point[ordered_[i]] = drawn[i] + jump * random.Normal();
    }
    return point;
  });
}

}  // namespace tune::internal
