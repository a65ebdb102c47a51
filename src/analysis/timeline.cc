#include "analysis/timeline.h"

#include <fmt/format.h>

#include <utility>

#include "base/error.h"
#include "base/overloaded.h"
#include "base/table.h"
#include "base/text.h"

namespace tune::internal {
namespace {

TimelineItem Detail(std::string message) {
  return {.message = std::move(message), .level = LogLevel::kDebug};
}

std::string Because(const std::string& reason) {
  return reason.empty() ? "" : ", as " + reason;
}

// Such as "trial 3 (at iteration 9, with 0.25)".
std::string TrialAt(const Decided& decided) {
  const std::string value =
      decided.objective ? ", with " + DisplayValue(*decided.objective) : "";
  return fmt::format(
      "trial {}{}", decided.action.trial,
      decided.iteration == 0
          ? ""
          : fmt::format(" (at iteration {}{})", decided.iteration, value));
}

TimelineItem DescribeRunEnd(const RunEnded& ended) {
  const std::string why = ended.reason.empty() ? "" : ": " + ended.reason;
  if (ended.outcome == Outcome::kFailed)
    return {.message = "the run failed" + why, .level = LogLevel::kError};
  return {(ended.outcome == Outcome::kFinished ? "the run finished"
                                               : "the run was interrupted") +
          why};
}

const char* HowItEnded(EndCause cause) {
  switch (cause) {
    case EndCause::kCompleted:
      return "finished";
    case EndCause::kBound:
      return "met a bound of `stop` or `max_t`";
    case EndCause::kStopped:
      return "was cut early by the scheduler";
    case EndCause::kCutShort:
      return "was stopped, as the experiment had reached its end";
    case EndCause::kAborted:
      return "was stopped, as other trials had failed";
    case EndCause::kLeftPaused:
      return "ended paused, as the scheduler never resumed it";
    case EndCause::kStoppedAtBound:
      return "was stopped at its limit";
    case EndCause::kStoppedByUser:
      return "was stopped by the user";
    case EndCause::kFailed:
      break;
  }
  return "failed";
}

}  // namespace

TimelineItem Timeline::Describe(const Entry& entry) {
  using Item = TimelineItem;
  Item item = std::visit(
      Overloaded{
          [](const Result& /*result*/) -> Item {
            throw Error("a result is no fact");
          },
          [](const RunStarted& /*started*/) { return Item{"a run started"}; },
          [](const RunEnded& ended) { return DescribeRunEnd(ended); },
          [](const ExperimentStopped& /*stopped*/) {
            return Item{"a stopper asked to end the experiment"};
          },
          [](const Notice& notice) {
            return Item{notice.text, notice.trial,
                        notice.routine ? LogLevel::kInfo : LogLevel::kWarning};
          },
          [](const NodeJoined& joined) { return Item{DescribeJoin(joined)}; },
          [](const NodeLeft& left) {
            return Item{DescribeLeave(left), std::nullopt, LogLevel::kWarning};
          },
          [](const NodeJudged& judged) {
            return Item{DescribeVerdict(judged), std::nullopt,
                        judged.verdict == NodeJudged::Verdict::kCleared
                            ? LogLevel::kInfo
                            : LogLevel::kWarning};
          },
          [](const FailuresExcused& excused) {
            return Item{fmt::format(
                "trial {} spends no retry on its {} on {}", excused.trial,
                Count(excused.count, "failure"), excused.node)};
          },
          [](const SettingsChanged& changed) {
            return Item{"the user set " + DescribeAssignments(changed.values)};
          },
          [](const PausedByUser& paused) {
            return Item{fmt::format("the user paused trial {}", paused.trial)};
          },
          [&](const ResumedByUser& resumed) {
            if (resumed.cannot_save) {
              return Item{
                  fmt::format(
                      "trial {} cannot save, so it is not paused after all",
                      resumed.trial),
                  std::nullopt, LogLevel::kWarning};
            }
            trials_[resumed.trial].why_next = "the user resumed it";
            return Item{
                fmt::format("the user resumed trial {}", resumed.trial)};
          },
          [](const TrialCreated& created) {
            if (created.added) {
              return Item{fmt::format("the user added trial {}, with {}",
                                      created.trial, Dump(*created.config))};
            }
            if (created.repeat > 0) {
              return Detail(fmt::format(
                  "trial {} was created as repeat {} of trial {}",
                  created.trial, created.repeat, created.repeat_of));
            }
            return Detail(fmt::format("trial {} was created with {}",
                                      created.trial, Dump(*created.config)));
          },
          [&](const AttemptStarted& started) { return OnStart(started); },
          [](const ProcessStarted& started) {
            return Detail(fmt::format(
                "attempt {} of trial {} is process {} on {}", started.attempt,
                started.trial, started.pid, started.hostname));
          },
          [&](const Decided& decided) { return OnDecision(decided); },
          [](const CheckpointSaved& saved) {
            const Checkpoint& made = saved.checkpoint;
            return Detail(fmt::format(
                "trial {} saved {}checkpoint {} at iteration {}, with {}",
                made.id.trial, saved.automatic ? "automatic " : "",
                made.id.index, made.position.iteration,
                Count(made.bytes, "byte")));
          },
          [](const CheckpointDropped& dropped) {
            return Detail(fmt::format("checkpoint {} of trial {} was deleted{}",
                                      dropped.id.index, dropped.id.trial,
                                      Because(dropped.reason)));
          },
          [](const StepsLost& lost) {
            return Item{DescribeLoss(lost), std::nullopt, LogLevel::kWarning};
          },
          [&](const AttemptEnded& ended) { return OnEnd(ended); },
          [&](const TrialEnded& ended) { return OnTrialEnd(ended); },
          [&](const TrialReopened& reopened) {
            trials_[reopened.trial].why_next = "it was reopened";
            if (!reopened.node.empty()) {
              return Item{fmt::format(
                  "trial {} was reopened, as it may have failed because of {}",
                  reopened.trial, reopened.node)};
            }
            return Item{fmt::format(
                "trial {} was reopened{}", reopened.trial,
                reopened.retries
                    ? " by --retry-failed"
                    : ", as the limit that ended it no longer holds")};
          }},
      entry);
  if (!item.trial) item.trial = TrialOf(entry);
  return item;
}

TimelineItem Timeline::OnStart(const AttemptStarted& started) {
  const Context before = std::exchange(trials_[started.trial], {started.node});
  std::string message =
      fmt::format("attempt {} of trial {} started on {}", started.attempt,
                  started.trial, started.node);
  if (started.attempt > 1)
    message += fmt::format(" from iteration {}", started.from.iteration);
  return {message + Because(before.why_next)};
}

TimelineItem Timeline::OnEnd(const AttemptEnded& ended) {
  const auto known = trials_.find(ended.trial);
  const Context context = known == trials_.end() ? Context() : known->second;
  TimelineItem item{.level = LogLevel::kWarning, .error = ended.error};
  std::string how;
  std::string why_next;
  switch (ended.exit) {
    case Exit::kCompleted:
      how = "came to its end";
      item.level = LogLevel::kInfo;
      break;
    case Exit::kLeft:
      if (!ended.reason.empty()) why_next = "the last one had to leave";
      how = "left";
      item.level = LogLevel::kInfo;
      break;
    case Exit::kFailed:
      why_next = "the last one failed";
      how = ended.will_retry ? "failed, and will be retried" : "failed";
      break;
    case Exit::kLost:
      why_next = "the last one was lost";
      how = "was lost";
      break;
    case Exit::kDamaged:
      why_next = "its newest checkpoint was damaged";
      how = "found its checkpoint damaged";
      break;
    case Exit::kFatal:
      why_next = "the last run could not go on";
      how = "could not go on, through no fault of its own";
      item.level = LogLevel::kError;
      break;
  }
  const std::string& reason = ended.reason.empty() && ended.exit == Exit::kLeft
                                  ? context.why_leave
                                  : ended.reason;
  item.message = fmt::format(
      "attempt {} of trial {}{} {}{}", ended.attempt, ended.trial,
      context.node.empty() ? "" : " on " + context.node, how, Because(reason));
  if (context.has_ended) {
    trials_.erase(known);
  } else {
    trials_[ended.trial] = {.why_next =
                                why_next.empty() ? context.why_next : why_next};
  }
  return item;
}

TimelineItem Timeline::OnDecision(const Decided& decided) {
  const Action& action = decided.action;
  Context& context = trials_[action.trial];
  const std::string trial = TrialAt(decided);
  std::string what;
  switch (action.kind) {
    case Action::Kind::kStop:
      if (action.at_bound)
        return {fmt::format("a stopper, or the scheduler's own limit, ends {}",
                            trial)};
      what = fmt::format("stops {}", trial);
      break;
    case Action::Kind::kPause:
      what = fmt::format("pauses {}", trial);
      context.why_leave = "the scheduler paused it";
      break;
    case Action::Kind::kResume:
      what = fmt::format("resumes {}", trial);
      context.why_next = "the scheduler resumed it";
      break;
    case Action::Kind::kCheckpoint:
      return Detail(
          fmt::format("trial {} is asked for a checkpoint", action.trial));
    case Action::Kind::kClone:
      what = fmt::format("restarts {} from the checkpoint of trial {}, with {}",
                         trial, action.donor, Dump(action.config));
      context.why_next = context.why_leave =
          "the scheduler gave it a new config";
      break;
    case Action::Kind::kResize:
      what = fmt::format("restarts {} with the resources {}", trial,
                         Dump(action.resources));
      context.why_next = context.why_leave = "the scheduler resized it";
      break;
  }
  return {fmt::format("the scheduler {}{}{}", what,
                      decided.after_saving ? ", once it has saved" : "",
                      Because(decided.reason))};
}

TimelineItem Timeline::OnTrialEnd(const TrialEnded& ended) {
  // Its attempt, if one is open, ends after it.
  if (Context& context = trials_[ended.trial]; context.node.empty()) {
    trials_.erase(ended.trial);
  } else {
    context.has_ended = true;
    context.why_leave = "the trial has ended";
  }
  return {.message =
              fmt::format("trial {} {}{}", ended.trial, HowItEnded(ended.cause),
                          ended.bound.empty() ? "" : ": " + ended.bound),
          .level = ended.cause == EndCause::kFailed ? LogLevel::kError
                                                    : LogLevel::kInfo,
          .error = ended.error};
}

std::string DescribeAssignments(const Json& values) {
  Strings assignments;
  for (const auto& [key, value] : Flatten(values))
    assignments.push_back(key + "=" + Dump(*value));
  return Join(assignments);
}

std::string DescribeJoin(const NodeJoined& joined) {
  return fmt::format("node {} has joined with {}", joined.node,
                     joined.resources);
}

std::string DescribeLoss(const StepsLost& lost) {
  return fmt::format("trial {} loses {}, and goes back to {}", lost.trial,
                     Count(lost.steps, "step"),
                     lost.iteration == 0
                         ? "its start"
                         : fmt::format("iteration {}", lost.iteration));
}

std::string DescribeVerdict(const NodeJudged& judged) {
  using enum NodeJudged::Verdict;
  const char* what = judged.verdict == kCleared ? "takes trials again"
                     : judged.verdict == kSetAside
                         ? "is set aside"
                         : "waits while its trials are tried elsewhere";
  return fmt::format(
      "node {} {}{}{}", judged.node, what, Because(judged.reason),
      judged.error.empty() ? "" : "\nThe last error there: " + judged.error);
}

std::string DescribeLeave(const NodeLeft& left) {
  return fmt::format("node {} is gone: {}", left.node, left.reason);
}

}  // namespace tune::internal
