#include "model/pareto.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "model/result.h"
#include "model/scoring.h"

namespace tune::internal {
namespace {

// In this order, nothing is dominated by what comes after it.
std::vector<size_t> InLexicalOrder(const std::vector<Losses>& all) {
  std::vector<size_t> order(all.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order,
                           [&](size_t a, size_t b) { return all[a] < all[b]; });
  return order;
}

bool AnyDominates(const std::vector<Losses>& all,
                  const std::vector<size_t>& front, size_t index) {
  return std::any_of(front.rbegin(), front.rend(), [&](size_t member) {
    return Dominates(all[member], all[index]);
  });
}

// Adds to each member's `room` the size of the box between its neighbours.
void MeasureRoom(const std::vector<Losses>& all, std::vector<size_t> front,
                 std::vector<double>& room) {
  for (size_t axis = 0; axis < all[0].size(); ++axis) {
    const auto loss = [&](size_t index) { return all[index][axis]; };
    std::ranges::stable_sort(front, {}, loss);
    const double span = loss(front.back()) - loss(front.front());
    if (span == 0) continue;
    room[front.front()] = room[front.back()] =
        std::numeric_limits<double>::infinity();
    for (size_t i = 1; std::isfinite(span) && i + 1 < front.size(); ++i) {
      room[front[i]] += (loss(front[i + 1]) - loss(front[i - 1])) / span;
    }
  }
}

std::vector<Field> OneOrMore(const Field& field) {
  if (!field.json().is_array()) return {field};
  if (field.json().empty()) field.Expected("a list of at least one");
  return field.Items();
}

}  // namespace

Study ReadObjectives(const Field& settings) {
  const auto metric = settings.Find("metric");
  const auto mode = settings.Find("mode");
  if (!metric && !mode) return {};
  if (!metric) mode->Fail("it needs a `metric` beside it");
  if (!mode) metric->Fail(R"(it needs a `mode` beside it: "min" or "max")");
  const std::vector<Field> metrics = OneOrMore(*metric);
  const std::vector<Field> modes = OneOrMore(*mode);
  if (modes.size() != metrics.size()) {
    mode->Expected(fmt::format("one mode for each metric, which makes {}",
                               metrics.size()));
  }
  std::vector<Objective> all;
  for (size_t i = 0; i < metrics.size(); ++i) {
    if (std::ranges::count(all, metrics[i].Name(), &Objective::metric) > 0) {
      metrics[i].Expected("a metric that is not listed already");
    }
    const bool is_min = modes[i].OneOf({"min", "max"}) == "min";
    all.push_back(
        {ReadResultKey(metrics[i]), is_min ? Mode::kMin : Mode::kMax});
  }
  return {.metric = all[0].metric,
          .mode = all[0].mode,
          .further_objectives = {all.begin() + 1, all.end()}};
}

std::vector<Objective> ObjectivesOf(const Study& study) {
  if (study.metric.empty()) return {};
  std::vector<Objective> all = {{study.metric, study.mode}};
  all.insert(all.end(), study.further_objectives.begin(),
             study.further_objectives.end());
  return all;
}

std::optional<double> LossOf(const Result& result, const Study& study,
                             size_t objective) {
  const Objective* other =
      objective == 0 ? nullptr : &study.further_objectives[objective - 1];
  const auto value = other ? result.Number(other->metric) : result.objective;
  if (!value) return std::nullopt;
  return (other ? other->mode : study.mode) == Mode::kMin ? *value : -*value;
}

Losses LossesOrWorst(const Result& result, const Study& study) {
  Losses losses(1 + study.further_objectives.size(),
                std::numeric_limits<double>::infinity());
  for (size_t i = 0; i < losses.size(); ++i) {
    const std::optional<double> loss = LossOf(result, study, i);
    if (loss && !std::isnan(*loss)) losses[i] = *loss;
  }
  if (const double first = losses[0];
      first >= kLossOfBreach && std::isfinite(first))
    std::ranges::fill(losses, first);
  return losses;
}

bool Dominates(const Losses& a, const Losses& b) {
  bool better = false;
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i] > b[i]) return false;
    better |= a[i] < b[i];
  }
  return better;
}

std::vector<size_t> ParetoFront(const std::vector<Losses>& all) {
  std::vector<size_t> front;
  for (const size_t index : InLexicalOrder(all)) {
    if (!AnyDominates(all, front, index)) front.push_back(index);
  }
  std::ranges::sort(front);
  return front;
}

std::vector<size_t> BestFirst(const std::vector<Losses>& all) {
  std::vector<size_t> order = InLexicalOrder(all);
  if (all.empty() || all[0].size() == 1) return order;
  std::vector<std::vector<size_t>> fronts;
  for (const size_t index : order) {
    const auto front = std::ranges::partition_point(
        fronts, [&](const auto& one) { return AnyDominates(all, one, index); });
    (front == fronts.end() ? fronts.emplace_back() : *front).push_back(index);
  }
  order.clear();
  std::vector<double> room(all.size());
  for (std::vector<size_t>& front : fronts) {
    MeasureRoom(all, front, room);
    std::ranges::stable_sort(front, std::greater(),
                             [&](size_t index) { return room[index]; });
    order.insert(order.end(), front.begin(), front.end());
  }
  return order;
}

}  // namespace tune::internal
