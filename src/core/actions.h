// Turns a scheduler's actions into entries.
#ifndef TUNE_CORE_ACTIONS_H_
#define TUNE_CORE_ACTIONS_H_

#include <optional>
#include <string>

#include "core/journal.h"

namespace tune::internal {

// The trial that awaits an answer, and how it could save.
struct Waiting {
  TrialId trial = 0;
  SaveOffer offer = SaveOffer::kNotNow;

  bool can_save() const {
    return offer == SaveOffer::kOnRequest || offer == SaveOffer::kFolder;
  }
};

// Throws Error unless a trial that the scheduler named exists.
void CheckExists(const TrialTable& trials, TrialId trial);

// Records the action and returns true, unless it would change nothing. Throws
// Error if it names no trial.
bool CarryOut(const Action& action, std::optional<Waiting> waiting,
              Journal& journal, const std::string& reason = "");

}  // namespace tune::internal

#endif  // TUNE_CORE_ACTIONS_H_
