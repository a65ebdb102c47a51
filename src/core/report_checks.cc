#include "core/report_checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "model/pareto.h"
#include "model/result.h"

namespace tune::internal {

ReportChecks::ReportChecks(const Rules& rules,
                           const std::vector<WatchedKey>& watched) {
  const auto watch = [&](const WatchedKey& key) {
    const auto is_same = [&](const WatchedKey& other) {
      return other.key == key.key && other.numeric;
    };
    if (!IsResultField(key.key) && std::ranges::none_of(missing_, is_same))
      missing_.push_back(key);
  };
  // These come first, as the scheduler's limit is among the bounds too.
  for (const WatchedKey& key : watched) watch(key);
  for (const Objective& objective : rules.study.further_objectives)
    watch({objective.metric, "metric"});
  for (const Formula& constraint : rules.scoring.constraints) {
    for (const std::string& key : constraint.paths())
      watch({key, "outcome_constraints", false});
  }
  for (const Bound& bound : rules.stop) {
    watch({bound.key, "stop"});
    // A target for an objective may well be met at once.
    const bool is_target = std::ranges::any_of(
        ObjectivesOf(rules.study), [&](const Objective& objective) {
          return objective.metric == bound.key &&
                 (objective.mode == Mode::kMin) == bound.below;
        });
    if (!IsResultField(bound.key) && !is_target)
      untested_bounds_.push_back(bound);
  }
  for (const char* field : kResultFields) unused_fields_.push_back(Dump(field));
  if (rules.policy && rules.policy->max_t)
    unreached_limit_ = Bound{rules.policy->time_attr, *rules.policy->max_t};
}

void ReportChecks::Observe(const Entry& entry, Strings& warnings) {
  if (const auto* result = std::get_if<Result>(&entry)) {
    CheckKeys(*result, warnings);
    CheckFirstStep(*result, warnings);
    CheckNames(*result, warnings);
    CheckLength(*result);
  } else if (const auto* ended = std::get_if<TrialEnded>(&entry)) {
    // A whole training has gone by without the keys.
    if (ended->cause == EndCause::kCompleted ||
        ended->cause == EndCause::kBound)
      WarnOfMissingKeys(warnings);
    // One or two may have ended early for reasons of their own.
    constexpr int64_t kEnoughTrainings = 3;
    if (ended->cause == EndCause::kCompleted &&
        ++completed_ >= kEnoughTrainings)
      WarnOfLength(warnings);
  } else if (const auto* run = std::get_if<RunEnded>(&entry)) {
    WarnOfMissingKeys(warnings);
    if (run->outcome == Outcome::kFinished && completed_ > 0)
      WarnOfLength(warnings);
  }
}

void ReportChecks::CheckLength(const Result& result) {
  constexpr double kNearShare = 2.0 / 3;
  if (!unreached_limit_) return;
  longest_time_ =
      std::max(longest_time_, result.Number(unreached_limit_->key).value_or(0));
  if (longest_time_ > kNearShare * unreached_limit_->value)
    unreached_limit_.reset();
}

void ReportChecks::WarnOfLength(Strings& warnings) {
  if (!unreached_limit_ || longest_time_ == 0) return;
  warnings.push_back(fmt::format(
      "the scheduler's max_t is {}, but trials end by themselves, and none has "
      "gone past {} {}. Set max_t to the length of a whole training, as the "
      "scheduler plans by it",
      FormatNumber(unreached_limit_->value), unreached_limit_->key,
      FormatNumber(longest_time_)));
  unreached_limit_.reset();
}

void ReportChecks::CheckKeys(const Result& result, Strings& warnings) {
  // A key need not be in every report, so some must go by first: many, or a few
  // that have taken long.
  constexpr int64_t kManyResults = 50;
  constexpr int64_t kFewResults = 3;
  constexpr double kLongSeconds = 600;
  constexpr size_t kMostNames = 50;
  if (missing_.empty()) return;
  const Metrics metrics = result.metrics();
  std::erase_if(missing_, [&](const WatchedKey& watched) {
    const Json* value = FindPath(metrics, watched.key);
    return value != nullptr && (!watched.numeric || AsNumber(*value));
  });
  for (const auto& [name, value] : Flatten(metrics)) {
    if (reported_.size() < kMostNames) reported_.insert(name);
  }
  if (!first_result_at_) first_result_at_ = result.timestamp;
  ++results_;
  if (results_ >= kManyResults ||
      (results_ >= kFewResults &&
       result.timestamp - *first_result_at_ >= kLongSeconds)) {
    WarnOfMissingKeys(warnings);
  }
}

void ReportChecks::WarnOfMissingKeys(Strings& warnings) {
  if (results_ == 0) return;
  const Strings names(reported_.begin(), reported_.end());
  for (const WatchedKey& watched : std::exchange(missing_, {})) {
    const std::string what = watched.setting == "stop"
                                 ? "trials are to stop by"
                                 : watched.setting + " names";
    warnings.push_back(fmt::format(
        "{} {}, but no result so far has it{}", what, Quote(watched.key),
        reported_.contains(watched.key) ? " as a number"
                                        : DidYouMean(watched.key, names)));
  }
}

// A bound that the very first value meets probably points the wrong way.
void ReportChecks::CheckFirstStep(const Result& result, Strings& warnings) {
  std::erase_if(untested_bounds_, [&](const Bound& bound) {
    const std::optional<double> value = result.Number(bound.key);
    if (!value) return false;
    if (bound.MetBy(value) && *value != bound.value) {
      warnings.push_back(fmt::format(
          "stop/{} ended trial {} at its first value, {}, which is {} {}. To "
          "stop once it has {} to that, write {}: {}",
          bound.key, result.trial, FormatNumber(*value),
          bound.below ? "under" : "over", FormatNumber(bound.value),
          bound.below ? "risen" : "fallen", Quote(bound.key),
          bound.below
              ? FormatNumber(bound.value)
              : fmt::format(R"({{"below": {}}})", FormatNumber(bound.value))));
    }
    return true;
  });
}

void ReportChecks::CheckNames(const Result& result, Strings& warnings) {
  std::erase_if(unused_fields_, [&](const std::string& quoted) {
    // Most results are never parsed.
    if (result.metrics_json.find(quoted) == std::string::npos) return false;
    const std::string field = quoted.substr(1, quoted.size() - 2);
    if (!result.metrics().contains(field)) return false;
    warnings.push_back(fmt::format(
        "trial {} reports {}, which is a field of every result, so "
        "results show its value as {}{}",
        result.trial, quoted, Quote(RenamedMetric(field)),
        FieldOf(result, field) ? ", and settings that name it use the field"
                               : ""));
    return true;
  });
}

}  // namespace tune::internal
