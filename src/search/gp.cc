#include "search/gp.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "search/expected_improvement.h"

namespace tune::internal {
namespace {

constexpr size_t kGpOpeningTrials = 8;
constexpr size_t kLeaders = 4;

// Even over all weights that sum to 1.
Vector DrawWeights(size_t objectives, Random& random) {
  Vector weights(objectives);
  for (double& weight : weights) weight = 1e-9 - std::log1p(-random.Unit());
  return weights / weights.sum();
}

// Warped losses have a standard deviation of 1.
bool IsWorthATrial(const Acquisition& improvement, const Point& point) {
  return improvement({point})[0] > std::log(1e-2);
}

// The first few rows in `order`, after the very first, with no better row
// within `radius`: each may lie in a basin of its own.
std::vector<size_t> Rivals(const Matrix& points,
                           const std::vector<size_t>& order, double radius) {
  constexpr size_t kMostRivals = 3;
  std::vector<size_t> rivals;
  for (auto row = order.begin() + 1;
       row != order.end() && rivals.size() < kMostRivals; ++row) {
    const auto is_near = [&](size_t better) {
      return SquaredDistance(points, *row, points, better) < radius * radius;
    };
    if (std::none_of(order.begin(), row, is_near)) rivals.push_back(*row);
  }
  return rivals;
}

// `values` are those of `trials`, of which there are at least kLeaders.
std::optional<Point> MostPromising(const ExpectedImprovement& improvement,
                                   const std::vector<const Point*>& trials,
                                   const Vector& values, const Domain& domain,
                                   Random& random) {
  constexpr double kShareForPolishing = 1.0 / 3;
  std::vector<size_t> order(trials.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) { return values[i]; });
  Ascent ascent;
  for (size_t i = 0; i < kLeaders; ++i)
    ascent.leaders.push_back(trials[order[i]]);
  const Acquisition overall = improvement.Over(values[order[0]]);
  std::optional<Point> choice = Climb(overall, domain, ascent, random);
  // A coarse space has no room for polishing, so it moves on by itself.
  if (!choice || std::ranges::none_of(domain.axes(), &Axis::is_fine) ||
      IsWorthATrial(overall, *choice) || random.Unit() < kShareForPolishing) {
    return choice;
  }

  // The best basin is spent, and the model, fitted to it, expects no other.
  const Matrix points = AsRows(trials, domain.axes());
  const double radius = std::sqrt(static_cast<double>(points.cols())) / 4;
  for (const size_t rival : Rivals(points, order, radius)) {
    const Acquisition nearby =
        improvement.Over(values[rival], Ball{points.row(rival), radius / 2});
    auto point = Climb(nearby, domain,
                       {.leaders = {trials[rival]}, .global = false}, random);
    if (point && IsWorthATrial(nearby, *point)) return point;
  }
  return choice;
}

}  // namespace

Gp::Gp(const Encoding& encoding)
    : opening_(encoding),
      losses_(encoding.axes()),
      failures_(encoding.axes()) {}

std::optional<Point> Gp::Suggest(const Situation& now, Random& random) const {
  const std::vector<Axis>& axes = now.domain.axes();
  const Evidence evidence = now.history.Gather();
  if (evidence.size() < kGpOpeningTrials) return opening_.Suggest(now, random);

  // A failure's made-up loss is a cliff, which spoils the model all around. So
  // failures get a model of their own, once there are successes enough.
  const size_t failed = std::ranges::count(evidence.failed, true);
  const bool apart = failed > 0 && evidence.size() - failed >= kLeaders;
  std::vector<const Point*> trials;
  Matrix losses(evidence.size() - (apart ? failed : 0),
                evidence.losses[0].size());
  Matrix outcomes(evidence.size(), 1);
  for (size_t i = 0; i < evidence.size(); ++i) {
    outcomes(i, 0) = evidence.failed[i] ? 1 : 0;
    if (apart && evidence.failed[i]) continue;
    losses.row(trials.size()) =
        Vector::Map(evidence.losses[i].data(), losses.cols());
    trials.push_back(evidence.points[i]);
  }
  Surrogate::Model model = losses_.Learn(AsRows(trials, axes), losses,
                                         DrawWeights(losses.cols(), random));
  if (model.values.isZero()) return opening_.Suggest(now, random);
  std::optional<Surrogate::Model> failures;
  if (apart) {
    failures = failures_.Learn(AsRows(evidence.points, axes), outcomes,
                               Vector::Ones(1));
  }
  const ExpectedImprovement improvement(std::move(model.process),
                                        std::move(failures),
                                        now.history.Pending(), axes);
  return MostPromising(improvement, trials, model.values, now.domain, random);
}

}  // namespace tune::internal
