#include "worker/step_counter.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "model/types.h"

namespace tune::internal {
namespace {

constexpr double kShortestAutomaticPeriodS = 600;
constexpr double kMostShareForSaving = 0.02;

// Removes a field that the trial may give itself, and returns its value.
std::optional<double> TakeField(Json& metrics, const char* key) {
  const auto found = metrics.find(key);
  if (found == metrics.end()) return std::nullopt;
  const auto number = AsNumber(*found);
  if (!found->is_null() && !(number && std::abs(*number) < 0x1p53)) {
    throw Error(fmt::format(
        "it reported {} as {}; expected {}", key, Quote(*found),
        key == std::string_view("done") ? "true or false" : "a finite number"));
  }
  metrics.erase(found);
  return number;
}

// Keeps NAME_total as the sum of NAME_this_iter, unless the trial gives it.
int64_t Accumulate(Json& metrics, const char* this_iter, const char* total_key,
                   int64_t total) {
  const auto count = [&](const char* key) -> std::optional<int64_t> {
    const auto found = metrics.find(key);
    if (found == metrics.end() || !found->is_number() ||
        std::abs(found->get<double>()) > 0x1p53) {
      return std::nullopt;
    }
    return found->get<int64_t>();
  };
  if (metrics.contains(total_key)) return count(total_key).value_or(total);
  const auto added = count(this_iter);
  if (added && __builtin_add_overflow(total, *added, &total)) total = INT64_MAX;
  if (added || total != 0) metrics[total_key] = total;
  return total;
}

}  // namespace

StepCounter::StepCounter(const wire::Experiment& experiment,
                         const wire::Position& from)
    : experiment_(experiment),
      stop_(experiment.stop()),
      from_(from),
      position_(from) {
  for (const std::string& text : experiment.outcome_constraints())
    scoring_.constraints.emplace_back(Field(Json(text)));
}

void StepCounter::StartStep(double now) {
  step_started_ = now;
  if (!last_saved_) last_saved_ = unsaved_since_ = now;
  if (!save_started_) return;
  save_cost_s_ = now - *save_started_;
  save_started_.reset();
  unsaved_since_ = now;
}

void StepCounter::OnSaved(double now) {
  last_saved_ = now;
  save_due_ = automatic_save_due_ = false;
}

wire::Reported StepCounter::Count(Json metrics, const wire::AskAt& ask_at,
                                  double now, double wall_time) {
  const int64_t before = position_.iteration();
  const bool done = TakeField(metrics, "done").value_or(0) != 0;
  wire::Reported result;
  result.set_sequence(position_.sequence() + 1);
  result.set_iteration(std::llround(
      TakeField(metrics, "training_iteration").value_or(before + 1)));
  result.set_timestamp(TakeField(metrics, "timestamp").value_or(wall_time));
  result.set_time_this_iter_s(
      TakeField(metrics, "time_this_iter_s").value_or(now - step_started_));
  result.set_time_total_s(position_.time_total_s() + result.time_this_iter_s());
  position_.set_timesteps_total(Accumulate(metrics, "timesteps_this_iter",
                                           "timesteps_total",
                                           position_.timesteps_total()));
  position_.set_episodes_total(Accumulate(metrics, "episodes_this_iter",
                                          "episodes_total",
                                          position_.episodes_total()));

  if (const std::string& metric = experiment_.metric(); !metric.empty()) {
    if (const auto objective = Lookup(metric, metrics, result)) {
      result.set_objective(*objective);
    } else if (const Json* value = FindPath(metrics, metric);
               value != nullptr && !value->is_null()) {
      throw Error(
          fmt::format("it reported the metric {} as {}, which is no number",
                      Quote(metric), Quote(*value)));
    }
  }
  if (done) {
    result.set_last(wire::Reported::DONE);
  } else if (MeetsAny(stop_, metrics, result)) {
    result.set_last(wire::Reported::AT_BOUND);
  } else {
    result.set_waits(result.sequence() >= ask_at.sequence() ||
                     MeetsAny(ask_at.bounds(), metrics, result));
  }
  result.set_metrics_json(Dump(metrics));

  position_.set_sequence(result.sequence());
  position_.set_iteration(result.iteration());
  position_.set_time_total_s(result.time_total_s());
  const int64_t every = experiment_.save_every();
  save_due_ |= every > 0 && result.iteration() / every > before / every;
  save_due_ |= experiment_.save_every_s() > 0 &&
               now - last_saved_.value_or(now) >= experiment_.save_every_s();
  automatic_save_due_ =
      experiment_.saves_automatically() &&
      now - unsaved_since_ >= std::max(kShortestAutomaticPeriodS,
                                       save_cost_s_ / kMostShareForSaving);
  is_at_new_best_ = experiment_.saves_at_best() && UpdateBest(result);
  return result;
}

bool StepCounter::UpdateBest(const wire::Reported& result) {
  if (!result.has_objective()) return false;
  const Merit merit = scoring_.MeritOf(
      result.objective() * (experiment_.maximises() ? -1 : 1),
      scoring_.OutcomesIn({.sequence = result.sequence(),
                           .iteration = result.iteration(),
                           .timestamp = result.timestamp(),
                           .time_this_iter_s = result.time_this_iter_s(),
                           .time_total_s = result.time_total_s(),
                           .done = result.last() != wire::Reported::NOT_LAST,
                           .metrics_json = result.metrics_json()}));
  if (!merit.Beats(best_)) return false;
  best_ = merit;
  return true;
}

std::optional<double> StepCounter::Lookup(const std::string& key,
                                          const Json& metrics,
                                          const wire::Reported& result) const {
  if (key == "training_iteration") return result.iteration();
  if (key == "sequence") return result.sequence();
  if (key == "timestamp") return result.timestamp();
  if (key == "time_this_iter_s") return result.time_this_iter_s();
  if (key == "time_total_s") return result.time_total_s();
  if (key == "time_since_restore")
    return result.time_total_s() - from_.time_total_s();
  if (key == "iterations_since_restore")
    return result.sequence() - from_.sequence();
  const Json* value = FindPath(metrics, key);
  return value == nullptr ? std::nullopt : AsNumber(*value);
}

bool StepCounter::MeetsAny(
    const google::protobuf::RepeatedPtrField<wire::Bound>& bounds,
    const Json& metrics, const wire::Reported& result) const {
  return std::any_of(bounds.begin(), bounds.end(),
                     [&](const wire::Bound& bound) {
                       return Bound{"", bound.value(), bound.below()}.MetBy(
                           Lookup(bound.key(), metrics, result));
                     });
}

}  // namespace tune::internal
