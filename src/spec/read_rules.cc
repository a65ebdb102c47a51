// Reads the settings that the core acts on.
#include "spec/spec.h"

namespace tune::internal {
namespace {

std::vector<Bound> ReadStop(const Field& stop) {
  std::vector<Bound> bounds;
  for (const auto& [key, bound] : stop.Members()) {
    if (bound.json().is_object()) {
      bound.AllowKeys({"below"});
      bounds.push_back({key, bound.Get("below").Number(), true});
    } else {
      bounds.push_back({key, bound.json() == true ? 1 : bound.Number()});
    }
  }
  return bounds;
}

CheckpointRules ReadCheckpointRules(const Field& checkpoint,
                                    const Study& study) {
  checkpoint.AllowKeys(
      {"every", "every_s", "at_end", "keep", "score", "order", "disk_budget"});
  CheckpointRules rules;
  if (const auto every = checkpoint.Find("every"))
    rules.every = every->Integer(0);
  if (const auto every = checkpoint.Find("every_s"))
    rules.every_s = every->NumberIn(0);
  if (const auto at_end = checkpoint.Find("at_end"))
    rules.at_end = at_end->Bool();
  if (const auto keep = checkpoint.Find("keep")) rules.keep = keep->Integer(1);
  if (const auto budget = checkpoint.Find("disk_budget"))
    rules.disk_budget = budget->Bytes();
  if (const auto score = checkpoint.Find("score")) rules.score = score->Name();
  if (const auto order = checkpoint.Find("order")) {
    if (rules.score.empty()) order->Fail("it needs a `score` to order");
    rules.order =
        order->OneOf({"min", "max"}) == "max" ? Mode::kMax : Mode::kMin;
  } else if (rules.score.empty() || rules.score == study.metric) {
    rules.order = study.mode;
  } else {
    checkpoint.Get("score").Fail(
        Quote(rules.score) +
        R"( is not the metric, so it needs an `order`: "min" or "max")");
  }
  return rules;
}

FailureRules ReadFailureRules(const Field& failure) {
  failure.AllowKeys({"max_failures", "fail_fast", "max_failed_trials",
                     "trial_timeout_s", "stall_timeout_s", "grace_s"});
  FailureRules rules;
  if (const auto most = failure.Find("max_failures"))
    rules.max_failures = most->Integer(-1);
  if (const auto fast = failure.Find("fail_fast"))
    rules.fail_fast = fast->Bool();
  if (const auto most = failure.Find("max_failed_trials"))
    rules.max_failed_trials = most->Integer(1);
  if (const auto limit = failure.Find("trial_timeout_s"))
    rules.trial_timeout_s = limit->NumberAbove(0);
  if (const auto limit = failure.Find("stall_timeout_s"))
    rules.stall_timeout_s = limit->NumberAbove(0);
  if (const auto grace = failure.Find("grace_s"))
    rules.grace_s = grace->NumberIn(0);
  return rules;
}

}  // namespace

void ReadRules(const Field& root, Rules& rules) {
  if (const auto most = root.Find("max_concurrent_trials"))
    rules.max_concurrent_trials = most->Integer(1);
  if (const auto most = root.Find("max_pending_trials"))
    rules.max_pending_trials = most->Integer(1);
  if (const auto budget = root.Find("time_budget_s"))
    rules.time_budget_s = budget->NumberAbove(0);
  if (const auto goal = root.Find("goal")) {
    if (rules.study.metric.empty())
      goal->Fail("it needs a `metric` and a `mode`");
    rules.goal = goal->Number();
  }
  if (const auto stop = root.Find("stop")) rules.stop = ReadStop(*stop);
  if (const auto resources = root.Find("resources"))
    rules.resources = ResourceRequest(*resources);
  if (const auto wait = root.Find("wait_for_resources"))
    rules.wait_for_resources = wait->Bool();
  if (const auto checkpoint = root.Find("checkpoint"))
    rules.checkpoint = ReadCheckpointRules(*checkpoint, rules.study);
  if (const auto failure = root.Find("failure"))
    rules.failure = ReadFailureRules(*failure);
}

}  // namespace tune::internal
