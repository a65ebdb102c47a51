// The small types that the core, the record and the workers share.
#ifndef TUNE_MODEL_TYPES_H_
#define TUNE_MODEL_TYPES_H_

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tune/trial.h"

namespace tune::internal {

using ConfigPtr = std::shared_ptr<const Config>;

// An experiment within one head.
enum class ExperimentId : int64_t {};

// One run of a trial in a process, from a start or a checkpoint.
struct AttemptId {
  ExperimentId experiment{};
  TrialId trial = 0;
  int number = 0;  // From 1.
  int rank = 0;    // In a group, which of its processes.

  auto operator<=>(const AttemptId&) const = default;
};

// Names a checkpoint within its experiment.
struct CheckpointId {
  TrialId trial = 0;  // The one that saved it.
  int64_t index = 0;  // From 0, and never used twice.

  auto operator<=>(const CheckpointId&) const = default;
};

// How far a trial has come: the counters that a restore sets back.
struct Position {
  int64_t iteration = 0;
  int64_t sequence = 0;
  double time_total_s = 0;
  int64_t timesteps_total = 0;
  int64_t episodes_total = 0;
};

// A saved state of a trial, as the record describes it.
struct Checkpoint {
  CheckpointId id;
  Position position;
  int64_t bytes = 0;
  std::string digest;
};

// What one run of a Trainer does, in place of the experiment's trainable.
struct TrainerTask {
  std::string function;  // Empty for a command, or for only `on_start`.
  std::vector<std::string> command;
  std::string on_start;  // A function that each new process calls first.
  std::string start_from =
      {};  // The digest of the checkpoint that it was given.

  bool operator==(const TrainerTask&) const = default;
};

// A threshold on a result's key. NaN meets none.
struct Bound {
  std::string key;
  double value = 0;
  bool below = false;

  bool MetBy(std::optional<double> number) const {
    return number && (below ? *number <= value : *number >= value);
  }
};

// Why an attempt is over.
enum class Exit {
  kCompleted,  // The trial's code came to its end.
  kLeft,       // It was told to stop, pause or halt.
  kFailed,
  kLost,     // Its node or its head went away, which is not its fault.
  kDamaged,  // Its checkpoint failed the checksum, so it never started.
  kFatal,    // No trial can run, as when the disk is full.
};

// Why a trial is over.
enum class EndCause {
  kCompleted,
  kBound,       // It met `stop` or `max_t`.
  kStopped,     // The scheduler cut it early.
  kCutShort,    // The experiment met its goal or its time budget.
  kAborted,     // The experiment ended over the failures of others.
  kLeftPaused,  // The scheduler never resumed it.
  kFailed,
  kStoppedAtBound,  // By a stopper, or by a scheduler at its own limit.
  kStoppedByUser,
};

enum class Outcome { kFinished, kInterrupted, kFailed };

// What the finished repeats of one config add up to.
struct Pooled {
  int count = 0;
  int failed = 0;  // These are not in `count`.
  double mean = 0;
  double squares = 0;    // Of the values' distances from the mean.
  double violation = 0;  // The largest.
  // The trial that stands for the config: the first, of those with that
  // violation.
  TrialId shown = 0;
  // Over half of `repeats.min` have finished, and no more have failed.
  bool may_win = false;
};

// A trial's place among the repeats of its config.
struct Repeat {
  TrialId first = 0;
  int index = 0;
  Pooled pooled = {};
};

// A trial's row in the record's summary table.
struct TrialSummary {
  TrialId id = 0;
  TrialStatus status = TrialStatus::kPending;
  ConfigPtr config;
  int64_t iterations = 0;
  int attempts = 0;
  std::optional<double> objective;  // The value that it counts as,
  int64_t objective_sequence = 0;   // and the result that has it.
  std::string error;
  std::optional<EndCause> end = std::nullopt;
  uint32_t seed = 0;
  // Each is set only in an experiment with outcome constraints, or repeats.
  std::optional<double> violation = std::nullopt;  // See ViolationOf.
  std::optional<Repeat> repeat = std::nullopt;
};

// "PENDING", "RUNNING", "PAUSED", "TERMINATED" or "ERROR".
const char* StatusName(TrialStatus status);

}  // namespace tune::internal

#endif  // TUNE_MODEL_TYPES_H_
