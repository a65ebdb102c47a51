// What the core tells workers, and what they tell it.
#ifndef TUNE_MODEL_MESSAGES_H_
#define TUNE_MODEL_MESSAGES_H_

#include <limits>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/entry.h"
#include "model/scoring.h"
#include "model/usage.h"
#include "placement/ledger.h"

namespace tune::internal {

// The results at which a trial must wait for the head. Its worker answers the
// others itself.
struct AskAt {
  int64_t sequence = std::numeric_limits<int64_t>::max();  // And all later.
  std::vector<Bound> bounds;
};

// Starts an attempt's process, from a checkpoint if there is one.
struct Start {
  ConfigPtr config;
  uint32_t seed = 0;
  Grant grant;
  Position from;
  std::optional<Checkpoint> restore;
  int64_t next_checkpoint = 0;
  AskAt ask_at;
  Reservation group =
      {};  // All that the trial holds; `grant` is this process's.
  Reservation ranks =
      {};  // In a group, each rank's grant. The process awaits Go.
  std::optional<TrainerTask> task = std::nullopt;
  std::optional<Merit> best = std::nullopt;  // Of its results up to `from`.
  int repeat = 0;
};

// For the result that the trial waits at.
struct Answer {
  bool save = false;
  bool leave = false;  // After the save, if there is one.
  AskAt ask_at;
  bool automatic = false;  // To a rank: nothing else has called for the save.
};

// The checkpoint that the trial waits at is in the record, with all its shards.
// A trial that has been told to leave does not wait for this.
struct Durable {
  std::optional<int64_t> index = std::nullopt;  // Of the checkpoint.
};

// Changes where a running trial must wait.
struct SetAskAt {
  AskAt ask_at;
};

// Ends an attempt from outside.
struct Halt {
  // Lets a trial that can save do so at its next report, within the grace
  // period.
  bool save = false;
  // With `save`: the trial gets as long as its step and its save take, even if
  // it has not yet shown that it can save.
  bool patient = false;
};

// A rank has its files, and a port to meet the others at.
struct Ready {
  int port = 0;
  std::string interface;
};

// All ranks are ready.
struct Go {
  Reservation ranks;
  std::vector<Ready> ready = {};
};

// A value from one rank, for the others.
struct Shared {
  std::string key;
  std::string json;
};

// The attempt's end is in the record, so no later head needs a recap of it.
struct Forget {};

// From the core, to the worker that runs an attempt.
struct Command {
  using What =
      std::variant<Start, Answer, Durable, SetAskAt, Halt, Go, Shared, Forget>;
  NodeId node{};
  AttemptId attempt;
  What what;
};

// How a trial could save at a report.
enum class SaveOffer {
  kNotNow,
  kOnRequest,
  kFolder,  // It handed over one that it wrote.
  kNever,
};

// A trial has made a report.
struct Reported {
  Result result;
  SaveOffer offer = SaveOffer::kNotNow;
  bool waits = false;  // For an Answer.
  // Set, to kCompleted or kBound, if the worker ends the trial here.
  std::optional<EndCause> last;
  // The last result's checkpoint follows. A rank always waits, and sets this
  // and `last` to what its worker would have done.
  bool saves = false;
  std::string value_json = {};         // Set if this is what a rank returned.
  bool automatic_save_is_due = false;  // From a rank.
};

// A checkpoint is whole and synced in the experiment's storage.
struct Saved {
  enum class Occasion {
    kRegular,
    kAutomatic,  // No period is set, and the trial had gone long without one.
    kFinal,      // The trial's code came to its end at a step that was unsaved.
  };
  Checkpoint checkpoint;
  Occasion occasion = Occasion::kRegular;
};

// A fault in a trial's code that does not fail it, but may lose its work.
struct TrialWarning {
  enum class Kind {
    kIgnoredCheckpoint,  // It was restored, and reports without having asked.
    kEndedUnsaved,       // It could save, and ended with no chance to.
    kFinalSaveFailed,
  };
  Kind kind = Kind::kIgnoredCheckpoint;
  std::string error = {};
};

// The attempt's processes are gone, or idle until they are reused.
struct Exited {
  Exit exit = Exit::kCompleted;
  std::string error;
  bool announced = false;  // Its code returned or threw, and did not just die.
  // Equal for failures with the same exit status or type of exception. Empty
  // for others, such as a time-out.
  std::string failure_kind = {};
};

// From the worker that runs an attempt, to the core.
struct Event {
  using What = std::variant<ProcessStarted, Reported, Saved, Exited, Ready,
                            Shared, Usage, TrialWarning>;
  AttemptId attempt;
  What what;
};

}  // namespace tune::internal

#endif  // TUNE_MODEL_MESSAGES_H_
