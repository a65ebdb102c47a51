// The part of ExperimentRun that consults the policy of the `auto` scheduler.
// The policy answers from another thread. Meanwhile a trial that is at a rung
// waits, and all else goes on.
#include <algorithm>
#include <cstddef>
#include <limits>
#include <utility>
#include <vector>

#include "core/experiment_run.h"
#include "model/result.h"

namespace tune::internal {

// The first report's step is taken to have been as long as the second's.
void ExperimentRun::TimeReport(const Result& result) {
  PolicyWatch& watch = open_.at(result.trial).watch;
  ++watch.reports;
  if (watch.reports == 1)
    watch.seconds_to_first_report = now_ - watch.started_at;
  if (watch.reports == 2) {
    policy_.timer.AddStart(
        std::max(0.0, watch.seconds_to_first_report - result.time_this_iter_s));
  }
}

bool ExperimentRun::WaitsForPolicy(const TrialState& trial, Waiting waiting) {
  if (!rules_.policy || ending_ || !trial.is_training() ||
      (trial.deferred && trial.deferred->leaves()))
    return false;
  PolicyWatch& watch = open_.at(trial.id).watch;
  if (watch.horizon && !(NumberOf(*trial.last, rules_.policy->time_attr,
                                  rules_.study) >= *watch.horizon))
    return false;
  watch.waiting = waiting;
  policy_.waiting.push_back(trial.id);
  return true;
}

void ExperimentRun::AddPolicyHorizon(const TrialState& trial,
                                     AskAt& ask_at) const {
  if (!rules_.policy) return;
  const auto attempt = open_.find(trial.id);
  const std::optional<double> horizon =
      attempt == open_.end() ? std::nullopt : attempt->second.watch.horizon;
  if (!horizon) {
    ask_at.sequence = 0;
  } else if (*horizon < std::numeric_limits<double>::infinity()) {
    ask_at.bounds.push_back({rules_.policy->time_attr, *horizon});
  }
}

void ExperimentRun::AskAboutWaitingTrial() {
  while (!policy_.waiting.empty() && !policy_.open) {
    const TrialId id = policy_.waiting.front();
    policy_.waiting.pop_front();
    const auto attempt = open_.find(id);
    if (attempt == open_.end() || !attempt->second.watch.waiting) continue;
    if (trials()[id].is_training() && !ending_) {
      AskPolicy(id);
    } else {
      ReleaseWaitingTrial(id);
    }
  }
  if (!ending_) return;
  for (const auto& [id, attempt] : open_) ReleaseWaitingTrial(id);
}

void ExperimentRun::ReleaseWaitingTrial(TrialId id) {
  if (const auto waiting =
          std::exchange(open_.at(id).watch.waiting, std::nullopt))
    AnswerTrial(trials()[id], *waiting);
}

bool ExperimentRun::PolicyLeavesSlot() {
  if (!rules_.policy) return true;
  const bool any_paused = std::ranges::any_of(
      trials().paused(), [&](TrialId id) { return !trials()[id].held; });
  if (!any_paused && !(rules_.time_budget_s && MoreTrials())) return true;
  if (policy_.grants_new_trial && MoreTrials()) return true;
  if (policy_.open) return false;
  if (policy_.idle_at != PolicyStamp()) {
    AskPolicy(std::nullopt);
  } else if (open_.empty() && trials().queue().empty() &&
             trials().held().empty()) {
    Finish({Outcome::kFinished,
            MoreTrials() ? "the rest of the time budget is too short for "
                           "another training"
                         : WhyNoMoreTrials(),
            EndCause::kLeftPaused});
  }
  return false;
}

PolicyLink::Stamp ExperimentRun::PolicyStamp() const {
  return {attempts_started_,
          policy_.verdicts_on_trials,
          open_.size(),
          trials().queue().size(),
          trials().paused().size() + trials().held().size(),
          TrialsLeft(),
          rules_.time_budget_s};
}

int64_t ExperimentRun::TrialsLeft() const {
  if (!MoreTrials()) return 0;
  return rules_.trial_count.value_or(std::numeric_limits<int64_t>::max()) -
         trials().configs();
}

// Paused trials hold a checkpoint each, and those that run need room to save.
size_t ExperimentRun::MostPaused() const {
  constexpr int64_t kMostPaused = 32;
  int64_t largest = 0;
  for (const TrialId id : trials().paused()) {
    if (const auto saved = trials().NewestRestorePoint(id).checkpoint)
      largest = std::max(largest, trials().checkpoints().Find(*saved)->bytes);
  }
  if (!rules_.checkpoint.disk_budget || largest == 0) return kMostPaused;
  return std::clamp<int64_t>(
      *rules_.checkpoint.disk_budget / largest - active() - 1, 1, kMostPaused);
}

void ExperimentRun::AskPolicy(std::optional<TrialId> trial) {
  PolicyQuestion question;
  if (trial) {
    question.result = trials().LastForPlugins(*trial);
    question.can_pause = open_.at(*trial).watch.waiting->can_save();
  }
  for (const TrialId id : trials().paused()) {
    if (!trials()[id].held) question.paused.push_back(id);
  }
  for (const auto& [id, attempt] : open_) {
    if (id != trial && trials()[id].is_training())
      question.under_way.push_back(id);
  }
  for (const auto& [ticket, id] : trials().queue())
    question.under_way.push_back(id);
  question.most_paused = MostPaused();
  question.trials_left = TrialsLeft();
  if (rules_.time_budget_s)
    question.seconds_left = *rules_.time_budget_s - Elapsed();
  question.pause_s = policy_.timer.seconds();
  policy_.open = {trial, trial ? trials()[*trial].attempts : 0, PolicyStamp(),
                  now_};
  outbox().policy_question = std::move(question);
}

void ExperimentRun::OnVerdict(const PolicyVerdict& verdict) {
  const auto question = std::exchange(policy_.open, std::nullopt);
  if (!question || is_ending()) return;
  if (!question->trial) {
    FollowVerdict(verdict, std::nullopt);
    policy_.grants_new_trial = verdict.starts_trial;
    if (!verdict.starts_trial && verdict.steps.empty())
      policy_.idle_at = question->stamp;
    return;
  }
  const TrialId id = *question->trial;
  if (!open_.contains(id) || trials()[id].attempts != question->attempt) return;
  ++policy_.verdicts_on_trials;
  policy_.grants_new_trial = false;
  PolicyWatch& watch = open_.at(id).watch;
  watch.horizon = verdict.horizon;
  // The user may have stopped it meanwhile.
  if (trials()[id].is_training()) FollowVerdict(verdict, watch.waiting);
  if (trials()[id].deferred && trials()[id].deferred->pause)
    watch.paused_at = now_;
  ReleaseWaitingTrial(id);
}

void ExperimentRun::FollowVerdict(const PolicyVerdict& verdict,
                                  std::optional<Waiting> waiting) {
  for (const auto& [action, reason] : verdict.steps) {
    const TrialState& trial = trials()[action.trial];
    // The user may have resumed or paused it meanwhile.
    if (!(waiting && waiting->trial == trial.id) &&
        (!trial.paused || trial.held))
      continue;
    CarryOut(action, waiting, journal_, reason);
    DropCheckpointsIfStopped(trial);
  }
}

// It can neither win nor go on. Those that the user asked for, by setting a
// period, are left to the rules of retention.
void ExperimentRun::DropCheckpointsIfStopped(const TrialState& trial) {
  if (!rules_.policy || trial.end != EndCause::kStopped || trial.attempt_open ||
      !rules_.checkpoint.is_automatic())
    return;
  for (const RestorePoint& point : std::vector(trial.restore_points)) {
    if (point.checkpoint && trials().checkpoints().Find(*point.checkpoint))
      journal_.DropCheckpoint(*point.checkpoint, "the scheduler stopped it");
  }
}

}  // namespace tune::internal
