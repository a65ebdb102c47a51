// What a trial's results add up to. The core, `best` and the workers, which
// save at each new best, all go by this.
#ifndef TUNE_MODEL_SCORING_H_
#define TUNE_MODEL_SCORING_H_

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>

#include "model/pareto.h"
#include "tune/fact.h"

namespace tune::internal {

// Orders the results of one trial, the best first.
struct Merit {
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

  // Whether the trial is ranked by the result at this place in its history.
  bool IsBy(int64_t result) const {
    return result == sequence || (on_all && result == on_all->sequence);
  }
};

// The settings that say which result a trial counts as.
struct Scoring {
  // Takes in a trial's next result that has the metric.
  void Add(const Study& study, const Result& result,
           std::optional<Scored>& scored) const;

  bool counts_best = false;  // `scope` is "all".
};

}  // namespace tune::internal

#endif  // TUNE_MODEL_SCORING_H_
