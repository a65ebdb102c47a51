#include "search/outcomes.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tune::internal {
namespace {

// Where a margin of 0 lies among the warped `values` of `margins`, of which
// some are above 0 and some are not.
double WarpedZero(const Vector& margins, const Vector& values) {
  Eigen::Index inside = 0;
  Eigen::Index outside = 0;
  (margins.array() <= 0).select(margins, -HUGE_VAL).maxCoeff(&inside);
  (margins.array() > 0).select(margins, HUGE_VAL).minCoeff(&outside);
  // A margin that is 0 wherever it is met says nothing of the border's place.
  const double share =
      (margins.array() < 0).any()
          ? margins[inside] / (margins[inside] - margins[outside])
          : 0.5;
  return std::lerp(values[inside], values[outside], share);
}

}  // namespace

void RankBreachesLast(Observations& observations) {
  std::vector<double> violations;
  violations.reserve(observations.size());
  for (size_t i = 0; i < observations.size(); ++i)
    violations.push_back(KnownViolationOf(observations.margins[i]));
  std::vector<double> sorted = violations;
  std::erase(sorted, 0.0);
  if (sorted.empty()) return;
  std::ranges::sort(sorted);
  observations.reported_losses = observations.losses;
  for (size_t j = 0; j < observations.losses[0].size(); ++j) {
    const auto [least, most] = std::ranges::minmax_element(
        observations.reported_losses, {},
        [j](const Losses& losses) { return losses[j]; });
    const double worst = (*most)[j];
    const double span =
        worst > (*least)[j] ? worst - (*least)[j] : 1 + std::abs(worst);
    for (size_t i = 0; i < observations.size(); ++i) {
      const double share =
          static_cast<double>(std::ranges::upper_bound(sorted, violations[i]) -
                              sorted.begin()) /
          static_cast<double>(sorted.size() + 1);
      if (observations.failed[i] || violations[i] > 0)
        observations.losses[i][j] =
            worst + span * (observations.failed[i] ? 1 : share);
    }
  }
}

OutcomeModel::OutcomeModel(const Observations& observations,
                           const std::vector<Axis>& axes,
                           std::deque<Surrogate>& surrogates) {
  constexpr double kLargestMargin = 1e150;
  size_t count = 0;
  for (const Margins& margins : observations.margins)
    count = std::max(count, margins.size());
  while (surrogates.size() < count) surrogates.emplace_back(axes);
  for (size_t j = 0; j < count; ++j) {
    std::vector<const Point*> points;
    std::vector<double> known;
    for (size_t i = 0; i < observations.size(); ++i) {
      const Margins& margins = observations.margins[i];
      if (margins.empty() || !(std::abs(margins[j]) < kLargestMargin)) continue;
      points.push_back(observations.points[i]);
      known.push_back(margins[j]);
    }
    const Vector margins = Vector::Map(known.data(), std::ssize(known));
    if ((margins.array() > 0).all() || (margins.array() <= 0).all()) continue;
    Surrogate::Model model =
        surrogates[j].FitModel(AsRows(points, axes), margins, Vector::Ones(1));
    borders_.push_back(
        {std::move(model.process), WarpedZero(margins, model.values)});
  }
}

Vector OutcomeModel::LogChanceOfMeeting(const Matrix& rows) const {
  Vector logs = Vector::Zero(rows.rows());
  for (const Border& border : borders_) {
    const Prediction margin = border.process.Predict(rows);
    for (Eigen::Index i = 0; i < logs.size(); ++i) {
      const double z = (margin.mean[i] - border.limit) / margin.sd[i];
      // Far out, erfc underflows.
      logs[i] += z < 20 ? std::log(std::erfc(z / std::sqrt(2.0)) / 2)
                        : -z * z / 2 - std::log(z) - 1;
    }
  }
  return logs;
}

}  // namespace tune::internal
