// Which trial is the best. `best`, `status`, the live table, the dashboard and
// the retention of checkpoints all decide it here.
#ifndef TUNE_MODEL_RANKING_H_
#define TUNE_MODEL_RANKING_H_

#include <compare>
#include <optional>

#include "model/types.h"
#include "tune/fact.h"

namespace tune::internal {

EndedBy EndedByOf(EndCause cause);

// "finished", "bound", "scheduler", "user" or "error".
const char* EndedByName(EndedBy ended_by);

// False for a trial that failed, or that the scheduler cut early: its last
// value is not comparable with that of a whole training. `end` is nothing for
// an unfinished trial, which may win.
bool MayWin(std::optional<EndCause> end);

// Orders trials, the best first: those that may win come before those that may
// not, then the higher score, and then the earlier trial. Trials without a
// valid value come last.
struct RankKey {
  static RankKey Of(const Study& study, TrialId trial,
                    std::optional<double> value, std::optional<EndCause> end);
  static RankKey Of(const Study& study, const TrialSummary& trial) {
    return Of(study, trial.id, trial.objective, trial.end);
  }

  auto operator<=>(const RankKey&) const = default;

  bool unscored = false;  // Its value is missing, or NaN.
  bool fallback = false;  // It wins only if no trial may win.
  double loss = 0;
  TrialId trial = 0;
};

}  // namespace tune::internal

#endif  // TUNE_MODEL_RANKING_H_
