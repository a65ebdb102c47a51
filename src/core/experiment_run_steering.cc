// The part of ExperimentRun that carries out what the user asks of a live run.
//
// The user's pause is a hold, of which no plug-in is told: to a scheduler, the
// trial merely waits for a slot. So the two kinds of pause cannot undo each
// other.
#include <fmt/format.h>

#include <limits>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "core/experiment_run.h"

namespace tune::internal {
namespace {

const TrialState& UnendedTrial(const TrialTable& trials, TrialId id) {
  if (id < 0 || id >= trials.size())
    throw InputError(fmt::format("there is no trial {}", id));
  if (trials[id].end)
    throw InputError(fmt::format("trial {} has ended already", id));
  return trials[id];
}

}  // namespace

void ExperimentRun::Add(Addition addition) {
  additions_.push_back(std::move(addition));
}

void ExperimentRun::AskForAddedTrial() {
  if (additions_.empty() || proposal_asked_at_ || is_ending()) return;
  proposal_asked_at_ = now_;
  outbox().proposal_wanted = trials().configs();
  outbox().addition = additions_.front();
}

void ExperimentRun::OnTrialAdded(TrialCreated created) {
  additions_.pop_front();
  if (rules_.trial_count &&
      *rules_.trial_count < std::numeric_limits<int64_t>::max())
    ++*rules_.trial_count;
  journal_.Record(std::move(created));
}

void ExperimentRun::TellOfUnusedAdditions() {
  if (additions_.empty()) return;
  journal_.Record(
      Notice{fmt::format("{} will wait for a run that goes on",
                         Count(std::ssize(additions_), "added trial"))});
}

void ExperimentRun::ChangeLimits(const Rules& changed, SettingsChanged entry) {
  rules_.trial_count = changed.trial_count;
  rules_.max_concurrent_trials = changed.max_concurrent_trials;
  rules_.time_budget_s = changed.time_budget_s;
  journal_.Record(std::move(entry));
  if (std::exchange(rules_.goal, changed.goal) == changed.goal) return;
  for (const auto& [id, attempt] : open_) RenewAskAt(trials()[id]);
}

void ExperimentRun::RenewAskAt(const TrialState& trial) {
  if (trial.is_training() && !open_.at(trial.id).dismissed)
    Send(trial, SetAskAt{AskAtFor(trial)});
}

std::string ExperimentRun::Pause(TrialId id, bool known_to_save) {
  const TrialState& trial = UnendedTrial(trials(), id);
  any_offered_save_ |= known_to_save;
  if (trial.is_training() && !trial.held) {
    const std::optional<SaveOffer> offer = open_.at(id).last_offer;
    if (offer == SaveOffer::kNever || (offer && !any_offered_save_)) {
      throw InputError(fmt::format(
          "trial {} {}, so a pause would lose its work. `tunectl stop` ends it",
          id,
          offer == SaveOffer::kNever ? "cannot save"
                                     : "has offered no checkpoint so far"));
    }
  }
  if (!trial.held) journal_.Record(PausedByUser{id});
  RenewAskAt(trial);
  return trial.is_training()
             ? fmt::format(
                   "trial {} will pause at its next report that can save", id)
             : fmt::format("trial {} is paused", id);
}

std::string ExperimentRun::Resume(TrialId id) {
  const TrialState& trial = UnendedTrial(trials(), id);
  if (!trial.held && !trial.paused)
    throw InputError(fmt::format("trial {} is not paused", id));
  journal_.Record(ResumedByUser{id});
  RenewAskAt(trial);
  return trial.paused
             ? fmt::format(
                   "trial {} now waits only for the scheduler, which "
                   "has paused it too; resuming it again overrules that",
                   id)
             : fmt::format("trial {} goes on", id);
}

bool ExperimentRun::LeavesForUser(const TrialState& trial, Waiting waiting) {
  if (!trial.held || !trial.is_training()) return false;
  OpenAttempt& attempt = open_.at(trial.id);
  if (waiting.can_save()) return attempt.leaves_for_user = true;
  if (waiting.offer == SaveOffer::kNever) {
    journal_.Record(ResumedByUser{trial.id, /*cannot_save=*/true});
  } else if (!any_offered_save_ &&
             !std::exchange(attempt.told_of_late_pause, true)) {
    journal_.Record(Notice{
        fmt::format("trial {} runs on until it offers a checkpoint, as a "
                    "pause would lose its work",
                    trial.id),
        trial.id});
  }
  return false;
}

}  // namespace tune::internal
