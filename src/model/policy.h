// How the core consults the policy of the `auto` scheduler, which is too slow
// for the head's thread and so runs on the searcher's.
#ifndef TUNE_MODEL_POLICY_H_
#define TUNE_MODEL_POLICY_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tune/fact.h"

namespace tune::internal {

// What is to be trained next? The policy has observed all facts so far.
struct PolicyQuestion {
  // The result that a trial awaits an answer to. Nothing for a free slot.
  std::optional<Result> result;
  bool can_pause = true;  // Of that trial, at that result.
  std::vector<TrialId> paused;
  std::vector<TrialId> under_way;  // Other trials that run, or are queued.
  size_t most_paused = 0;
  int64_t trials_left = 0;             // That may still be created.
  std::optional<double> seconds_left;  // Of the time budget.
  double pause_s = 0;  // What a pause and a restart have been taking.
};

struct PolicyVerdict {
  struct Step {
    Action action;
    std::string reason;  // It follows "as".
  };

  std::vector<Step> steps = {};
  // For a trial that goes on: when to ask about it next.
  double horizon = 0;
  // For a free slot: whether a new trial is to take it.
  bool starts_trial = false;
};

}  // namespace tune::internal

#endif  // TUNE_MODEL_POLICY_H_
