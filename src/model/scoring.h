// What a trial's results add up to. The core, `best` and the workers, which
// save at each new best, all go by this.
#ifndef TUNE_MODEL_SCORING_H_
#define TUNE_MODEL_SCORING_H_

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "json/json.h"
#include "model/pareto.h"
#include "space/formula.h"
#include "tune/fact.h"

namespace tune::internal {

// Values of the keys that the outcome constraints name. Null if there are none.
using Outcomes = std::shared_ptr<const Json>;

// One for each outcome constraint, as Fact::margins describes.
using Margins = std::vector<double>;

// How far the constraints are from being met: 0 if all are. One that lacks a
// value is infinitely far.
double ViolationOf(const Margins& margins);
// The same, but passing over those that lack a value.
double KnownViolationOf(const Margins& margins);

// Schedulers get at least this loss for a trial that breaks a constraint.
inline constexpr double kLossOfBreach = 1e100;

// For a scheduler, which compares nothing but the metric: if a constraint is
// broken, gives the result a value that is worse than all others, and the worse
// the further it is from meeting them.
void RankBreachLast(const Study& study, const Margins& margins, Result& result);

// Orders the results of one trial, the best first.
struct Merit {
  double violation = 0;  // By the result's own values.
  double loss = 0;

  // Whether it is a gain on the best so far. NaN never is.
  bool Beats(const std::optional<Merit>& best) const;

  auto operator<=>(const Merit&) const = default;
};

// A trial's last result that has all of several objectives.
struct ScoredOnAll {
  Losses losses;
  int64_t sequence = 0;
};

// The value of the metric that a trial counts as.
struct Scored {
  double objective = 0;
  int64_t sequence = 0;  // Of the result that has it.
  // Kept only where `disk_budget` must spare a Pareto front.
  std::shared_ptr<const ScoredOnAll> on_all = nullptr;
  // Of its best result, whatever the scope; nothing while all are NaN.
  std::optional<Merit> best = std::nullopt;
  int64_t steps_without_gain = 0;  // Results with the metric since that one.
  Outcomes outcomes = nullptr;     // Those in the result at `sequence`.

  // Whether the trial is ranked by the result at this place in its history.
  bool IsBy(int64_t result) const {
    return result == sequence || (on_all && result == on_all->sequence);
  }
};

// The settings that say which result a trial counts as, and what it must meet.
struct Scoring {
  // Takes in a trial's next result. `latest` holds the last value that the
  // trial has reported for each key of the constraints.
  void Add(const Study& study, const Result& result,
           std::optional<Scored>& scored, Outcomes& latest) const;

  Outcomes OutcomesIn(const Result& result) const;
  Merit MeritOf(double loss, const Outcomes& own) const;
  // A result is judged by its `own` values, and where it has none by `latest`.
  Margins MarginsOf(const Outcomes& own, const Outcomes& latest) const;

  bool counts_best = false;  // `scope` is "all".
  std::vector<Formula> constraints = {};
};

}  // namespace tune::internal

#endif  // TUNE_MODEL_SCORING_H_
