#include "core/reopen.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

namespace tune::internal {
namespace {

bool SavedAtItsEnd(const TrialTable& trials, const TrialState& trial) {
  return trials.NewestRestorePoint(trial.id).position.sequence >=
         trial.sequence;
}

std::string ListTrials(const std::vector<TrialId>& trials) {
  constexpr size_t kMostListed = 20;
  const size_t listed = std::min(trials.size(), kMostListed);
  return fmt::format("{}{}",
                     fmt::join(trials.data(), trials.data() + listed, ", "),
                     listed < trials.size() ? ", ..." : "");
}

}  // namespace

std::optional<Ending> EndingByRules(const Rules& rules,
                                    const TrialTable& trials, double elapsed_s,
                                    int64_t failed_in_doubt) {
  const int64_t failed = trials.Count(TrialStatus::kError) - failed_in_doubt;
  if (rules.failure.fail_fast && failed > 0) {
    return Ending{Outcome::kFinished, "a trial failed, and fail_fast is set",
                  EndCause::kAborted};
  }
  if (failed > 0 &&
      failed >= rules.failure.max_failed_trials.value_or(failed + 1)) {
    return Ending{
        Outcome::kFinished,
        Count(failed, "trial") + " failed, which is max_failed_trials",
        EndCause::kAborted};
  }
  std::string reason;
  if (rules.goal && trials.top_score() >= rules.study.Score(*rules.goal)) {
    reason = fmt::format("{} reached the goal of {}", rules.study.metric,
                         *rules.goal);
  } else if (trials.stopped()) {
    reason = "a stopper ended the experiment";
  } else if (rules.time_budget_s && elapsed_s >= *rules.time_budget_s) {
    reason = "the time budget is spent";
  } else {
    return std::nullopt;
  }
  return Ending{Outcome::kFinished, reason, EndCause::kCutShort};
}

void RetryFailedTrial(TrialReopened reopened, Journal& journal) {
  const TrialState& trial = journal.trials()[reopened.trial];
  // From its last checkpoint it would have nothing left to report.
  if (trial.metric_missing) {
    for (const RestorePoint& point : std::vector(trial.restore_points)) {
      if (point.checkpoint && point.checkpoint->trial == trial.id)
        journal.DropCheckpoint(*point.checkpoint, "the trial starts anew");
    }
  }
  journal.Record(std::move(reopened));
}

void LiftPauses(Journal& journal) {
  const TrialTable& trials = journal.trials();
  for (TrialId id = 0; id < trials.size(); ++id) {
    const TrialState& trial = trials[id];
    const bool goes_on = !trial.end || trial.ended_with_run;
    if (goes_on && (trial.paused || (trial.deferred && trial.deferred->pause)))
      journal.Record(Decided{.action = {Action::Kind::kResume, id},
                             .iteration = trial.iteration});
  }
}

void ReopenTrials(const Rules& rules, double elapsed_s, bool retry_failed,
                  Journal& journal) {
  const TrialTable& trials = journal.trials();
  const auto ending = EndingByRules(rules, trials, elapsed_s);
  if (retry_failed && !(ending && ending->cause == EndCause::kCutShort)) {
    for (TrialId id = 0; id < trials.size(); ++id) {
      if (trials[id].end == EndCause::kFailed)
        RetryFailedTrial({id, true}, journal);
    }
  }
  if (EndingByRules(rules, trials, elapsed_s)) return;

  const bool more_trials =
      trials.configs() < rules.trial_count.value_or(INT64_MAX);
  std::vector<TrialId> continued;
  std::vector<TrialId> unsaved;
  for (TrialId id = 0; id < trials.size(); ++id) {
    const TrialState& trial = trials[id];
    if (trial.end == EndCause::kCutShort ||
        (trial.end == EndCause::kBound && !trial.still_at_bound)) {
      // Its config cannot do without a repeat, so that starts over if it must.
      const bool is_needed = trial.repeat && trial.end == EndCause::kCutShort;
      (is_needed || SavedAtItsEnd(trials, trial) ? continued : unsaved)
          .push_back(id);
    } else if (trial.end == EndCause::kLeftPaused && trial.ended_with_run) {
      continued.push_back(id);
    } else if (trial.end == EndCause::kAborted ||
               (trial.end == EndCause::kLeftPaused && more_trials)) {
      journal.Record(TrialReopened{id});
    }
  }
  for (const TrialId id : continued) journal.Record(TrialReopened{id});
  if (!continued.empty()) {
    journal.Record(Notice{fmt::format(
        "continuing {} that an earlier limit stopped: {}",
        Count(std::ssize(continued), "trial"), ListTrials(continued))});
  }
  if (!unsaved.empty()) {
    journal.Record(Notice{
        fmt::format("{} that an earlier limit stopped did not save there, and "
                    "will stay finished: {}",
                    Count(std::ssize(unsaved), "trial"), ListTrials(unsaved))});
  }
}

}  // namespace tune::internal
