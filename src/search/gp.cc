#include "search/gp.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "search/expected_improvement.h"
#include "search/penalty.h"

namespace tune::internal {
namespace {

constexpr size_t kGpInitialTrials = 8;
// A source's model stands in for the rest.
constexpr size_t kGpInitialTrialsIfWarm = 3;
constexpr size_t kIncumbents = 4;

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
std::vector<size_t> OtherLocalOptima(const Matrix& points,
                                     const std::vector<size_t>& order,
                                     double radius) {
  constexpr size_t kMostOptima = 3;
  std::vector<size_t> optima;
  for (auto row = order.begin() + 1;
       row != order.end() && optima.size() < kMostOptima; ++row) {
    const auto is_near = [&](size_t better) {
      return SquaredDistance(points, *row, points, better) < radius * radius;
    };
    if (std::none_of(order.begin(), row, is_near)) optima.push_back(*row);
  }
  return optima;
}

// `values` are those of `trials`, of which there are two or more.
std::optional<Point> MostPromising(const ExpectedImprovement& improvement,
                                   const std::vector<const Point*>& trials,
                                   const Vector& values, const Domain& domain,
                                   Random& random) {
  constexpr double kShareForRefining = 1.0 / 3;
  std::vector<size_t> order(trials.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) { return values[i]; });
  StartingPoints starts;
  for (size_t i = 0; i < std::min(kIncumbents, order.size()); ++i)
    starts.incumbents.push_back(trials[order[i]]);
  const Acquisition overall = improvement.Over(values[order[0]]);
  std::optional<Point> choice =
      MaximiseAcquisition(overall, domain, starts, random);
  // A coarse space has no room for refining, so it moves on by itself.
  if (!choice ||
      std::ranges::none_of(domain.axes(), &Axis::is_nearly_continuous) ||
      IsWorthATrial(overall, *choice) || random.Unit() < kShareForRefining) {
    return choice;
  }

  // The best basin is spent, and the model, fitted to it, expects no other.
  const Matrix points = AsRows(trials, domain.axes());
  const double radius = std::sqrt(static_cast<double>(points.cols())) / 4;
  for (const size_t optimum : OtherLocalOptima(points, order, radius)) {
    const Acquisition nearby = improvement.Over(
        values[optimum], TrustRegion{points.row(optimum), radius / 2});
    auto point = MaximiseAcquisition(
        nearby, domain, {.incumbents = {trials[optimum]}, .global = false},
        random);
    if (point && IsWorthATrial(nearby, *point)) return point;
  }
  return choice;
}

}  // namespace

Gp::Gp(const Encoding& encoding)
    : initial_design_(encoding),
      losses_(encoding.axes()),
      failures_(encoding.axes()) {}

std::optional<Point> Gp::Suggest(const SearchState& state,
                                 Random& random) const {
  const std::vector<Axis>& axes = state.domain.axes();
  Observations observations = state.history.GetObservations();
  if (state.IsStarting(observations, state.trend != nullptr
                                         ? kGpInitialTrialsIfWarm
                                         : kGpInitialTrials))
    return initial_design_.Suggest(state, random);

  // Once some trial meets the outcome constraints, they get models of their
  // own, and the losses are modelled as reported. Until then, the search
  // descends the violation.
  const auto breaks = [&](size_t i) {
    return KnownViolationOf(observations.margins[i]) > 0;
  };
  std::optional<OutcomeModel> outcomes;
  if (!observations.reported_losses.empty() &&
      !breaks(BestFirst(observations.losses)[0])) {
    outcomes.emplace(observations, axes, margins_);
    observations.losses = observations.reported_losses;
  }

  // A penalty, or a failure's made-up loss, is a cliff, which spoils the model
  // all around. So they get a model of their own, once there are successes
  // enough.
  MarkPenaltiesAsFailed(observations);
  const size_t failed = std::ranges::count(observations.failed, true);
  const bool apart = failed > 0 && observations.size() - failed >= kIncumbents;
  std::vector<const Point*> trials;
  Matrix losses(observations.size() - (apart ? failed : 0),
                observations.losses[0].size());
  Matrix failed_flags(observations.size(), 1);
  std::vector<double> errors;
  std::vector<size_t> breaking;
  for (size_t i = 0; i < observations.size(); ++i) {
    failed_flags(i, 0) = observations.failed[i] ? 1 : 0;
    if (apart && observations.failed[i]) continue;
    losses.row(trials.size()) =
        Vector::Map(observations.losses[i].data(), losses.cols());
    if (outcomes && breaks(i)) breaking.push_back(trials.size());
    trials.push_back(observations.points[i]);
    errors.push_back(observations.errors[i]);
  }
  Surrogate::Model model = losses_.FitModel(
      AsRows(trials, axes), losses, DrawWeights(losses.cols(), random), errors,
      state.trend != nullptr ? *state.trend : Trend());
  if (model.values.isZero()) return initial_design_.Suggest(state, random);
  std::optional<Surrogate::Model> failures;
  if (apart) {
    failures = failures_.FitModel(AsRows(observations.points, axes),
                                  failed_flags, Vector::Ones(1));
  }
  const ExpectedImprovement improvement(
      std::move(model.process), std::move(failures), state.history.Pending(),
      axes, std::move(outcomes));
  // They are nothing to improve on.
  for (const size_t row : breaking) model.values[row] = model.values.maxCoeff();
  return MostPromising(improvement, trials, model.values, state.domain, random);
}

}  // namespace tune::internal
