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

// The value that a trial is ranked by: with repeats, its config's mean.
std::optional<double> ValueOf(const TrialSummary& trial);

// Orders trials, the best first: those that meet the outcome constraints before
// those that do not, those that may win before those that may not, then the
// nearer to meeting the constraints, the higher score, and the earlier trial.
// Trials without a valid value come last.
struct RankKey {
  static RankKey Of(const Study& study, TrialId trial,
                    std::optional<double> value, std::optional<EndCause> end);
  // With `any_trial`, how it ended plays no part.
  static RankKey Of(const Study& study, const TrialSummary& trial,
                    bool any_trial = false);
  // Of the trial that stands for a repeated config.
  static RankKey Of(const Study& study, const Pooled& pooled);

  // Whether it could win against any field.
  bool is_eligible() const { return !unscored && !breaks && !fallback; }
  // All that comes before the score. Only within a tier do objectives count.
  RankKey Tier() const { return {unscored, breaks, fallback, violation}; }

  auto operator<=>(const RankKey&) const = default;

  bool unscored = false;  // Its value is missing, or NaN.
  bool breaks = false;    // An outcome constraint, or lacks a value for one.
  bool fallback = false;  // It wins only if no trial may win.
  double violation = 0;
  double loss = 0;
  bool is_further_repeat = false;  // Another trial stands for its config.
  TrialId trial = 0;
};

}  // namespace tune::internal

#endif  // TUNE_MODEL_RANKING_H_
