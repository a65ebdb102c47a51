#include "core/actions.h"

#include <fmt/format.h>

#include "base/error.h"

namespace tune::internal {
namespace {

// `waiting` is set only if it is the action's trial.
std::optional<Decided> Resolve(const Action& action, const TrialTable& trials,
                               std::optional<Waiting> waiting) {
  const TrialState& trial = trials[action.trial];
  // The first result at which the trial could save, if it has anything to save.
  std::optional<int64_t> save_at;
  if (trial.is_training())
    save_at = trial.observed_sequence + (waiting ? 0 : 1);
  const bool save_is_due =
      trial.deferred && trial.deferred->sequence <= trial.observed_sequence;
  switch (action.kind) {
    case Action::Kind::kStop: {
      const bool saves = waiting && waiting->can_save() &&
                         (save_is_due || waiting->offer == SaveOffer::kFolder ||
                          trials.IsAtBest(trial.id));
      return Decided{action, saves ? save_at : std::nullopt};
    }
    case Action::Kind::kPause:
      if (trial.paused || (trial.deferred && trial.deferred->pause && save_at))
        return std::nullopt;
      return Decided{action, save_at};
    case Action::Kind::kResume:
      return trial.paused ? std::optional(Decided{action}) : std::nullopt;
    case Action::Kind::kCheckpoint:
      if (!save_at || trial.deferred ||
          (waiting && waiting->offer == SaveOffer::kNever)) {
        return std::nullopt;
      }
      return Decided{action, save_at};
    case Action::Kind::kClone: {
      CheckExists(trials, action.donor);
      if (!action.config.is_object())
        throw Error("the scheduler cloned a trial without a config");
      if (action.donor == action.trial) return Decided{action, save_at};
      const auto source = trials.NewestRegularCheckpoint(action.donor);
      return source ? std::optional(Decided{action, std::nullopt, source})
                    : std::nullopt;
    }
    case Action::Kind::kResize: {
      const bool starts_over = action.allow_restart && waiting &&
                               !waiting->can_save() &&
                               !trials.NewestRegularCheckpoint(trial.id);
      return Decided{action, starts_over ? std::nullopt : save_at};
    }
  }
  return std::nullopt;
}

}  // namespace

void CheckExists(const TrialTable& trials, TrialId trial) {
  if (trial < 0 || trial >= trials.size()) {
    throw Error(fmt::format(
        "the scheduler named trial {}, which does not exist", trial));
  }
}

bool CarryOut(const Action& action, std::optional<Waiting> waiting,
              Journal& journal, const std::string& reason) {
  const TrialTable& trials = journal.trials();
  CheckExists(trials, action.trial);
  if (trials[action.trial].end) return false;
  const bool waits = waiting && waiting->trial == action.trial;
  auto decided = Resolve(action, trials, waits ? waiting : std::nullopt);
  if (!decided) return false;
  const TrialState& trial = trials[action.trial];
  decided->iteration = trial.iteration;
  if (trial.scored) decided->objective = trial.scored->objective;
  decided->reason = reason;
  journal.Record(*decided);
  if (action.kind == Action::Kind::kStop && !decided->after_saving) {
    journal.Record(TrialEnded{action.trial, StopCauseOf(action), ""});
  }
  return true;
}

}  // namespace tune::internal
