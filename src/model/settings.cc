#include "model/settings.h"

#include <vector>

namespace tune::internal {
namespace {

constexpr SettingType kModeType = takes::OneOf("min|max");

SettingList CheckpointSettings() {
  return {{"every", takes::Integer(0),
           "Save every so many iterations; 0 for no period.",
           Into<&CheckpointRules::every>()},
          {"every_s", takes::Number(0),
           "Save every so many seconds; 0 for no period. Default, unless "
           "`every` is set: every 10 minutes, or less often if that would cost "
           "over 2% of the time, keeping only the newest.",
           Into<&CheckpointRules::every_s>()},
          {"at_end", takes::Flag(),
           "Save at a trial's last report, or when its Python code ends.",
           Into<&CheckpointRules::at_end>()},
          {"keep", takes::Integer(1),
           "Keep the best so many of each trial, and the newest.",
           Into<&CheckpointRules::keep>()},
          {"score", takes::Name(),
           "The key that ranks checkpoints. Default: the newest are the best.",
           Into<&CheckpointRules::score>()},
          {"order", kModeType,
           "Whether a lower or a higher score is better. Default: `mode`, if "
           "the score is the metric."},
          {"disk_budget", takes::Bytes(),
           "A bound on all checkpoints together, such as \"50Gi\".",
           Into<&CheckpointRules::disk_budget>()},
          {"start_from", takes::Name(),
           "A folder that a trial gets as its checkpoint, at iteration 0, "
           "until it has one of its own."}};
}

SettingList FailureSettings() {
  return {{"max_failures", takes::Integer(-1),
           "Retries for each trial; -1 for no limit.",
           Into<&FailureRules::max_failures>()},
          {"fail_fast", takes::Flag(),
           "End the experiment when a trial has failed for good.",
           Into<&FailureRules::fail_fast>()},
          {"max_failed_trials", takes::Integer(1),
           "End the experiment when so many trials have failed for good.",
           Into<&FailureRules::max_failed_trials>()},
          {"trial_timeout_s", takes::NumberAbove(0),
           "The longest that a trial may run.",
           Into<&FailureRules::trial_timeout_s>()},
          {"stall_timeout_s", takes::NumberAbove(0),
           "The longest that a step or a save may take.",
           Into<&FailureRules::stall_timeout_s>()},
          {"enforce_memory", takes::Flag(),
           "Fail a trial that uses more than the `memory` in its resources.",
           Into<&FailureRules::enforce_memory>()},
          {"grace_s", takes::Number(0),
           "How long a trial gets to save or to exit. Ctrl-C at a terminal "
           "waits for the step and the save, however long they take.",
           Into<&FailureRules::grace_s>()}};
}

constexpr const char* kStopSchema = R"({
  "type": "object",
  "additionalProperties": {"anyOf": [
    {"type": ["number", "boolean", "string"]},
    {"type": "object", "additionalProperties": false, "required": ["below"],
     "properties": {"below": {"description": "At or below this, instead.", "type": "number"}}}
  ]}
})";

std::vector<Bound> ReadStop(const Field& stop) {
  std::vector<Bound> bounds;
  for (const auto& [key, bound] : stop.Members()) {
    if (bound.json().is_object()) {
      bound.AllowKeys({"below"});
      bounds.push_back({key, bound.Get("below").Number(), true});
    } else if (CountsSeconds(key) && bound.json().is_string()) {
      bounds.push_back({key, bound.Seconds()});
    } else {
      bounds.push_back({key, bound.json() == true ? 1 : bound.Number()});
    }
  }
  return bounds;
}

CheckpointRules ReadCheckpointRules(const Field& checkpoint,
                                    const Study& study) {
  AllowSettings(checkpoint, CheckpointSettings());
  CheckpointRules rules;
  ReadSettings(checkpoint, CheckpointSettings(), rules);
  if (const auto order = checkpoint.Find("order")) {
    if (rules.score.empty()) order->Fail("it needs a `score` to order");
    rules.order = kModeType.Read(*order) == "max" ? Mode::kMax : Mode::kMin;
  } else if (rules.score.empty() || rules.score == study.metric) {
    rules.order = study.mode;
  } else {
    checkpoint.Get("score").Fail(
        Quote(rules.score) +
        R"( is not the metric, so it needs an `order`: "min" or "max")");
  }
  return rules;
}

}  // namespace

SettingList ObjectiveSettings() {
  return {
      {.name = "metric",
       .type = takes::Name().Or(
           R"({"type": "array", "minItems": 1, "uniqueItems": true, "items": {"type": "string"}})"),
       .help = "The reported key that ranks trials, or a list of several "
               "objectives.",
       .on_rerun = OnRerun::kFixed},
      {.name = "mode",
       .type = kModeType.Or(
           R"({"type": "array", "minItems": 1, "items": {"enum": ["min", "max"]}})"),
       .help = "Whether lower or higher is better, for each metric.",
       .on_rerun = OnRerun::kFixed}};
}

SettingList RuleSettings() {
  return {
      {"stop", takes::Custom(kStopSchema),
       "A trial ends when any of these keys is at or above its bound."},
      {"checkpoint", takes::Object(CheckpointSettings),
       "When trials save, and which checkpoints are kept."},
      {"failure", takes::Object(FailureSettings), "Retries and time limits."},
      {"max_concurrent_trials", takes::Integer(1),
       "The most trials that run at once.",
       Into<&Rules::max_concurrent_trials>()},
      {"max_pending_trials", takes::Integer(1),
       "The most trials that are created ahead, for small ones to overtake "
       "large ones.",
       Into<&Rules::max_pending_trials>()},
      {"time_budget_s", takes::NumberAbove(0),
       "The experiment ends after so many seconds, over all its runs.",
       Into<&Rules::time_budget_s>()},
      {"goal", takes::Number(),
       "The experiment ends once the metric is this good.",
       Into<&Rules::goal>()},
      {"wait_for_resources", takes::Flag(),
       "Queue a request that no node could hold, in place of refusing it.",
       Into<&Rules::wait_for_resources>()}};
}

void ReadRules(const Field& root, Rules& rules) {
  if (const auto goal = root.Find("goal"); goal && rules.study.metric.empty())
    goal->Fail("it needs a `metric` and a `mode`");
  ReadSettings(root, RuleSettings(), rules);
  if (const auto stop = root.Find("stop")) rules.stop = ReadStop(*stop);
  if (const auto resources = root.Find("resources"))
    rules.resources = ResourceRequest(*resources);
  if (const auto checkpoint = root.Find("checkpoint"))
    rules.checkpoint = ReadCheckpointRules(*checkpoint, rules.study);
  if (const auto failure = root.Find("failure")) {
    AllowSettings(*failure, FailureSettings());
    ReadSettings(*failure, FailureSettings(), rules.failure);
  }
}

}  // namespace tune::internal
