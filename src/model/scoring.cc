#include "model/scoring.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "base/error.h"
#include "model/result.h"

namespace tune::internal {
namespace {

Outcomes Overlaid(const Outcomes& top, const Outcomes& bottom) {
  if (top == nullptr || bottom == nullptr) return top ? top : bottom;
  Json both = *bottom;
  both.update(*top);
  return std::make_shared<const Json>(std::move(both));
}

double MarginOf(const Formula& constraint, const Json& values) try {
  for (const std::string& key : constraint.paths()) {
    if (!values.contains(key)) return NAN;
    if (std::isnan(AsNumber(values[key]).value_or(0))) return INFINITY;
  }
  return constraint.Margin(values);
} catch (const InputError&) {
  // The trial has reported text, say, where the formula needs a number.
  return INFINITY;
}

}  // namespace

double KnownViolationOf(const Margins& margins) {
  double sum = 0;
  for (const double margin : margins) sum += margin > 0 ? margin : 0;
  return sum;
}

double ViolationOf(const Margins& margins) {
  const bool lacks = std::ranges::any_of(
      margins, [](double margin) { return std::isnan(margin); });
  return lacks ? HUGE_VAL : KnownViolationOf(margins);
}

void RankBreachLast(const Study& study, const Margins& margins,
                    Result& result) {
  const double violation = std::min(KnownViolationOf(margins), kLossOfBreach);
  if (violation > 0 && result.objective && !std::isnan(*result.objective))
    result.objective = -study.Score(kLossOfBreach * (1 + violation));
}

bool Merit::Beats(const std::optional<Merit>& best) const {
  return !std::isnan(loss) && (!best || *this < *best);
}

void Scoring::Add(const Study& study, const Result& result,
                  std::optional<Scored>& scored, Outcomes& latest) const {
  const Outcomes own = OutcomesIn(result);
  latest = Overlaid(own, latest);
  if (!result.objective) return;
  const Merit merit = MeritOf(-study.Score(*result.objective), own);
  if (!scored) scored = Scored();
  const bool gains = merit.Beats(scored->best);
  if (gains) scored->best = merit;
  scored->steps_without_gain = gains ? 0 : scored->steps_without_gain + 1;
  if (counts_best && !gains && scored->best) return;
  scored->objective = *result.objective;
  scored->sequence = result.sequence;
  scored->outcomes = own;
}

Outcomes Scoring::OutcomesIn(const Result& result) const {
  if (constraints.empty()) return nullptr;
  const Json metrics = Parse(result.metrics_json);
  Json own;
  for (const Formula& constraint : constraints) {
    for (const std::string& key : constraint.paths()) {
      const Json* value = FindPath(metrics, key);
      if (const auto field = FieldOf(result, key)) {
        own[key] = *field;
      } else if (value != nullptr && !value->is_null()) {
        own[key] = *value;
      }
    }
  }
  return own.empty() ? nullptr : std::make_shared<const Json>(std::move(own));
}

Merit Scoring::MeritOf(double loss, const Outcomes& own) const {
  return {KnownViolationOf(MarginsOf(own, nullptr)), loss};
}

Margins Scoring::MarginsOf(const Outcomes& own, const Outcomes& latest) const {
  const Outcomes values = Overlaid(own, latest);
  Margins margins;
  margins.reserve(constraints.size());
  for (const Formula& constraint : constraints)
    margins.push_back(values ? MarginOf(constraint, *values) : NAN);
  return margins;
}

}  // namespace tune::internal
