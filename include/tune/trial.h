// A trial, and its experiment's progress, as seen from outside.
#ifndef TUNE_TRIAL_H_
#define TUNE_TRIAL_H_

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "tune/types.h"

namespace tune {

enum class TrialStatus { kPending, kRunning, kPaused, kTerminated, kError };

// How a trial came to its end.
enum class EndedBy {
  kFinished,   // Its own code returned, or reported `done`.
  kBound,      // `stop`, `max_t`, a stopper, or a limit of the experiment.
  kScheduler,  // It was cut early, or left paused.
  kUser,       // `tunectl stop DIR TRIAL`.
  kError,
};

// One trial, as the record has it.
struct Trial {
  TrialId id = 0;
  TrialStatus status = TrialStatus::kPending;
  std::filesystem::path dir;
  Config config;
  int64_t iterations = 0;
  int attempts = 0;
  Metrics last_result;  // As in result.json; null before the first.
  std::optional<std::filesystem::path> checkpoint;  // The newest.
  std::string error;                                // For kError.
  std::optional<EndedBy> ended_by = std::nullopt;   // Nothing until it ends.
  uint32_t seed = 0;
  // Each is set only if the experiment has `outcome_constraints`, or `repeats`.
  std::optional<bool> meets_constraints = std::nullopt;
  std::optional<int> repeat = std::nullopt;
  std::optional<TrialId> repeat_of = std::nullopt;  // Its config's first trial.
  std::optional<double> mean =
      std::nullopt;  // Of its config's finished repeats, if any.
  // What it has used so far, where that was measured: the CPU time of all its
  // attempts and ranks, and the most bytes that one of them has held.
  std::optional<double> cpu_s = std::nullopt;
  std::optional<int64_t> peak_memory = std::nullopt;
  std::optional<int64_t> peak_gpu_memory = std::nullopt;
  // With `scope` "all", the result that it counts as; otherwise null.
  Metrics best_result = nullptr;
};

// How far a running experiment is.
struct Progress {
  int64_t turns = 0;               // Of the head's loop in this run.
  double elapsed_s = 0;            // Over all runs of the experiment.
  std::optional<int64_t> planned;  // Trials in all, if that is known.
  int64_t pending = 0;
  std::vector<TrialId> running;
  int64_t paused = 0;
  int64_t terminated = 0;
  int64_t failed = 0;
  int64_t results = 0;
  std::string waiting;  // Why the next trial does not start, if one waits.
};

}  // namespace tune

#endif  // TUNE_TRIAL_H_
