// The part of ExperimentRun that handles what an attempt reports, saves and
// ends with. experiment_run.cc starts and ends trials, and the run.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/overloaded.h"
#include "base/text.h"
#include "core/experiment_run.h"
#include "core/lost_work.h"
#include "model/result.h"

namespace tune::internal {
namespace {

constexpr const char* kCannotSave =
    "the scheduler must pause or restart this trial, but it saved no "
    "checkpoint: override "
    "SaveCheckpoint and LoadCheckpoint, or report with a save function or a "
    "folder";

// The first retry comes at once; while none gets further, each waits longer.
double BackOffSeconds(int failures_in_a_row) {
  if (failures_in_a_row < 2) return 0;
  return std::min(60.0, 0.25 * std::exp2(failures_in_a_row - 2));
}

// Such as "loss <= 0.1"; empty for a bound on a key that results do not store.
std::string BoundMetBy(const Result& result, const Rules& rules) {
  for (const Bound& bound : rules.stop) {
    if (bound.MetBy(NumberOf(result, bound.key, rules.study)))
      return fmt::format("{} {} {}", bound.key,
                         bound.below ? "<=" : ">=", FormatNumber(bound.value));
  }
  return "";
}

}  // namespace

void ExperimentRun::OnEvent(const Event& event) {
  if (ended_ || !open_.contains(event.attempt.trial)) return;
  const TrialState& trial = trials()[event.attempt.trial];
  if (event.attempt.number != trial.attempts) return;
  if (const auto& absence = open_.at(trial.id).absence)
    return absence->events.push_back(event);
  if (!rules_.group) return Handle(trial, event.what);
  NoteRankFailure(event);
  open_.at(trial.id).relay->OnEvent(event.attempt.rank, event.what);
  HandleGroupEvents(trial.id);
}

void ExperimentRun::HandleGroupEvents(TrialId id) {
  while (open_.contains(id)) {
    const auto what = open_.at(id).relay->TakeEvent();
    if (!what) return;
    Handle(trials()[id], *what);
  }
}

void ExperimentRun::Handle(const TrialState& trial, const Event::What& what) {
  std::visit(
      Overloaded{[&](const ProcessStarted& started) {
                   if (!std::exchange(open_.at(trial.id).started, true))
                     journal_.Record(started);
                 },
                 [&](const Reported& report) { OnReport(trial, report); },
                 [&](const Saved& saved) { OnSaved(trial, saved); },
                 [&](const Usage& usage) {
                   outbox().usage[{trial.id, trial.attempts}] = usage;
                 },
                 [&](const TrialWarning& warning) {
                   if (warned_of_.insert(warning.kind).second)
                     journal_.Record(NoticeOf(warning, trial.id));
                 },
                 [&](const Exited& exited) { OnExit(trial, exited); },
                 [](const auto& /*between_ranks*/) {}},
      what);
}

void ExperimentRun::OnReport(const TrialState& trial, const Reported& report) {
  if (trial.released || report.result.sequence != trial.sequence + 1) return;
  const bool is_new = report.result.sequence > trial.observed_sequence;
  journal_.Record(report.result);
  any_offered_save_ |= Waiting{trial.id, report.offer}.can_save();
  failed_start_.TurnOff();
  OpenAttempt& attempt = open_.at(trial.id);
  attempt.last_offer = report.offer;
  TimeReport(report.result);
  if (!trial.scored && !rules_.study.metric.empty()) {
    constexpr size_t kMostNames = 50;
    const Metrics metrics = report.result.metrics();
    for (const auto& [name, value] : Flatten(metrics)) {
      if (attempt.names.size() < kMostNames) attempt.names.insert(name);
    }
  }
  if (report.last) {
    attempt.dismissed = true;
    attempt.ends_once_saved = report.last;
    if (is_new && journal_.AskStoppers(trials().LastForPlugins(trial.id)) ==
                      Stopper::Verdict::kStopExperiment) {
      journal_.Record(ExperimentStopped{});
    }
    if (!report.saves) Complete(trial, *report.last);
  } else if (report.waits) {
    const Waiting waiting{trial.id, report.offer};
    if (is_new) AskPlugins(trial, waiting);
    attempt.undecided = !journal_.plugin_error().empty();
    // Before the answer, so that the trial saves at this very report.
    WindDownIfPluginFailed();
    if (!WaitsForPolicy(trial, waiting)) AnswerTrial(trial, waiting);
  }
}

void ExperimentRun::AskPlugins(const TrialState& trial,
                               std::optional<Waiting> waiting) {
  Result result = trials().LastForPlugins(trial.id);
  const Stopper::Verdict verdict = journal_.AskStoppers(result);
  const bool stalled = StepsOfPatienceLeft(rules_.patience, trial.scored) == 0;
  if (verdict == Stopper::Verdict::kStopExperiment)
    journal_.Record(ExperimentStopped{});
  // Halted before its answer, the trial that meets the goal saves right there.
  if (auto ending = EndingNow()) WindDown(*ending);
  if (verdict != Stopper::Verdict::kStopTrial && !stalled) {
    RankBreachLast(rules_.study, trials().MarginsOf(trial), result);
    const auto actions = journal_.AskScheduler(OccasionFor(&result));
    if (waiting && waiting->offer == SaveOffer::kNever &&
        std::ranges::count(actions, Action::Kind::kCheckpoint, &Action::kind) >
            0) {
      WarnOfLateSave(trial.id);
    }
    Act(actions, waiting);
    return;
  }
  if (stalled) {
    journal_.Record(Notice{
        fmt::format("trial {} ends, as {} has not improved in {}", trial.id,
                    rules_.study.metric, Count(*rules_.patience.steps, "step")),
        trial.id, true});
  }
  if (rules_.checkpoint.at_end)
    Act({{Action::Kind::kCheckpoint, trial.id}}, waiting);
  Act({{.kind = Action::Kind::kStop, .trial = trial.id, .at_bound = true}},
      waiting);
}

void ExperimentRun::AnswerTrial(const TrialState& trial, Waiting waiting) {
  Answer answer;
  if (trial.is_training() && trial.deferred &&
      trial.deferred->sequence <= trial.sequence) {
    const DeferredActions deferred = *trial.deferred;
    if (waiting.can_save()) {
      answer.save = true;
      answer.leave = deferred.leaves();
    } else if (deferred.stop) {
      journal_.Record(TrialEnded{trial.id, *deferred.stop, ""});
    } else if (waiting.offer == SaveOffer::kNever && deferred.restarts()) {
      journal_.Record(TrialEnded{trial.id, EndCause::kFailed, kCannotSave});
    } else if (trial.next_checkpoint == 0) {
      WarnOfLateSave(trial.id);
    }
  }
  if (LeavesForUser(trial, waiting)) answer.save = answer.leave = true;
  answer.leave |= trial.released;
  open_.at(trial.id).dismissed |= answer.leave;
  if (!answer.leave) answer.ask_at = AskAtFor(trial, answer.save);
  Send(trial, std::move(answer));
}

void ExperimentRun::WarnOfLateSave(TrialId id) {
  if (std::exchange(warned_of_late_save_, true)) return;
  journal_.Record(Notice{fmt::format("the scheduler needs a checkpoint of "
                                     "trial {}, which has offered none so "
                                     "far; trials run on until they offer one",
                                     id),
                         id});
}

void ExperimentRun::OnSaved(const TrialState& trial, const Saved& saved) {
  const Checkpoint& checkpoint = saved.checkpoint;
  // A worker that reconnects may say it again.
  if (checkpoint.id.index < trial.next_checkpoint) return;
  if (trial.released || trial.last == nullptr ||
      checkpoint.position.sequence != trial.sequence) {
    journal_.outbox().deletions.push_back(checkpoint.id);
    return;
  }
  const bool is_awaited =
      trial.deferred && trial.deferred->sequence <= trial.sequence;
  const std::optional<EndCause> stop =
      is_awaited ? trial.deferred->stop : std::nullopt;
  const std::string& key = rules_.checkpoint.score;
  journal_.Record(CheckpointSaved{
      checkpoint,
      key.empty() ? std::nullopt : NumberOf(*trial.last, key, rules_.study),
      saved.occasion == Saved::Occasion::kAutomatic && !is_awaited});
  if (const auto cause = open_.at(trial.id).ends_once_saved) {
    Complete(trial, *cause);
  } else if (stop) {
    End({trial.id, *stop});
  }
  DismissIfReleased(trial);
  if (!open_.at(trial.id).dismissed &&
      saved.occasion != Saved::Occasion::kFinal)
    Send(trial, Durable{checkpoint.id.index});
}

void ExperimentRun::OnExit(const TrialState& trial, Exited exited) {
  if (trial.released)
    exited = {
        trial.end == EndCause::kCompleted ? Exit::kCompleted : Exit::kLeft, ""};
  // What ends the run, such as a signal or a full disk, may hit its trials too.
  if (exited.exit == Exit::kFailed && ending_ &&
      ending_->outcome != Outcome::kFinished) {
    journal_.Record(Notice{
        fmt::format(
            "trial {} failed as the run was ending, which spends no retry:\n{}",
            trial.id, exited.error),
        trial.id});
    exited = {Exit::kLost, ""};
  }
  CountNodeLoss(trial, exited.exit);
  open_.at(trial.id).dismissed = true;
  if (exited.exit == Exit::kCompleted && !trial.released)
    Complete(trial, EndCause::kCompleted);
  const std::optional<CheckpointId> restored = open_.at(trial.id).restored;
  const Blame blame = open_.at(trial.id).blame;
  const AttemptEnded ended =
      WithBlame({trial.id, trial.attempts, exited.exit, exited.error,
                 exited.error.empty() ? ExplainExit(trial, exited.exit) : "",
                 exited.exit == Exit::kFailed && MayRetry(trial, exited),
                 open_.at(trial.id).undecided});
  journal_.Record(ended);
  if (const auto paused_at = open_.at(trial.id).watch.paused_at)
    policy_.timer.AddLeave(now_ - *paused_at);
  if (outlives_head_) CloseOutlivingAttempt(trial);
  freed_.push_back(std::move(open_.extract(trial.id).mapped().reservation));
  requests_.Release(trial.id);
  DropCheckpointsIfStopped(trial);

  ActOnCrash(ended, blame);
  if (ended.will_retry) {
    if (const double wait = BackOffSeconds(trial.failures_in_a_row); wait > 0)
      retry_at_[trial.id] = now_ + wait;
  } else if (exited.exit == Exit::kFailed) {
    End({trial.id, EndCause::kFailed, exited.error}, exited.failure_kind);
  }
  if (exited.exit == Exit::kFatal) WindDown({Outcome::kFailed, exited.error});
  if (exited.exit == Exit::kDamaged && restored) {
    journal_.DropCheckpoint(*restored, "it is damaged");
    journal_.Record(Notice{
        fmt::format("trial {}: {}; it goes back to iteration {}", trial.id,
                    exited.error,
                    trials().NewestRestorePoint(trial.id).position.iteration),
        trial.id});
  }
  // A trial that ends with the experiment repeats nothing.
  if (!ending_ || !ending_->cause) RecordLostSteps(trial.id, journal_);
  // At once, as the node's next failure may come in this same turn.
  if (exited.exit == Exit::kFailed) ReviewNodes();
}

std::string ExperimentRun::ExplainExit(const TrialState& trial,
                                       Exit exit) const {
  if (trial.released || (exit != Exit::kLost && exit != Exit::kLeft)) return "";
  if (exit == Exit::kLeft && open_.at(trial.id).leaves_for_user)
    return "the user paused it";
  if (open_.at(trial.id).went_with_head)
    return "the head that ran it went away";
  if (ending_) return "the run was ending";
  return exit == Exit::kLost ? "its node went away" : "its node was draining";
}

// Losing a node spends no retry, so this could go on for ever, unremarked.
void ExperimentRun::CountNodeLoss(const TrialState& trial, Exit exit) {
  constexpr int kSuspicious = 3;
  if ((exit != Exit::kLost && exit != Exit::kLeft) || trial.released ||
      ending_ || trial.next_checkpoint > open_.at(trial.id).first_checkpoint) {
    node_losses_.erase(trial.id);
  } else if (++node_losses_[trial.id] == kSuspicious) {
    journal_.Record(
        Notice{fmt::format("trial {} has lost its node {} times in a row with "
                           "nothing saved. If "
                           "nodes do not last, set checkpoint.every_s or raise "
                           "failure.grace_s",
                           trial.id, kSuspicious),
               trial.id});
  }
}

// Before the failure is counted.
bool ExperimentRun::MayRetry(const TrialState& trial,
                             const Exited& exited) const {
  const int64_t allowed = rules_.failure.max_failures;
  return (allowed < 0 || trial.failures < allowed) &&
         (!exited.announced || rules_.failure.retries_exceptions);
}

void ExperimentRun::Complete(const TrialState& trial, EndCause cause) {
  const std::string& metric = rules_.study.metric;
  if (!metric.empty() && !trial.scored) {
    const std::set<std::string>& seen = open_.at(trial.id).names;
    const Strings names(seen.begin(), seen.end());
    End({.trial = trial.id,
         .cause = EndCause::kFailed,
         .error = seen.contains(metric)
                      ? fmt::format("it reported the metric {} only as null, "
                                    "which is no number",
                                    Quote(metric))
                      : fmt::format(
                            "it never reported the metric {}{}; it reported {}",
                            Quote(metric), DidYouMean(metric, names),
                            names.empty() ? "nothing" : Join(names)),
         .metric_missing = true},
        "no metric");
  } else if (trial.deferred && trial.deferred->restarts() &&
             trial.next_checkpoint == 0) {
    End({trial.id, EndCause::kFailed, kCannotSave});
  } else {
    End({.trial = trial.id,
         .cause = cause,
         .bound =
             cause == EndCause::kBound ? BoundMetBy(*trial.last, rules_) : ""});
  }
}

}  // namespace tune::internal
