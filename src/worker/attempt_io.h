// What goes into an Attempt's events, and the commands that come out of it.
#ifndef TUNE_WORKER_ATTEMPT_IO_H_
#define TUNE_WORKER_ATTEMPT_IO_H_

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <variant>

#include "wire.pb.h"

namespace tune::internal {

// Numbers the connections that a trial opens to its worker's socket.
using ConnectionId = int64_t;

// What PrepareFiles has found.
struct Prepared {
  // The shared value "preprocessor" in the restored checkpoint, as JSON.
  std::optional<std::string> preprocessor = {};
  wire::Ready rendezvous = {};  // For a rank: where the others can reach it.
};

// How the trial's process ended.
struct ProcessExit {
  enum class Kind { kSuccess, kSigterm, kOther };
  Kind kind = Kind::kSuccess;
  std::string description = {};  // Such as "exited with status 3".
  bool killed =
      false;  // By a signal, so its last words need not be about that.
};

// Why a command could not be carried out.
struct CommandFailure {
  enum class Kind {
    kOther,  // Counts as the trial's failure.
    kDamagedCheckpoint,
    kHeadStorage,  // The head cannot store or supply files.
    // This worker's node lacks disk room, descriptors, processes or memory.
    kShortage,
  };
  Kind kind = Kind::kOther;
  std::string message;
};

// The commands. Where a comment names an event, the attempt waits for that
// event, or for OnFailure in its place.

struct SendToHead {
  wire::Message message;
  bool urgent = false;  // Otherwise it may wait a moment for others.
};

struct ReplyToTrial {
  ConnectionId connection = 0;
  std::string line;
};

// Get the inputs, the trial's folder and the checkpoint to restore; OnPrepared.
struct PrepareFiles {};

// Start a process or reuse an idle one; OnProcessAcquired.
struct AcquireProcess {
  wire::Go go = {};  // For a rank: its group's environment variables.
  std::optional<int64_t> budget = {};  // For a program that takes one.
};

struct SignalProcess {
  enum class Signal { kTerm, kKill };
  Signal signal = Signal::kTerm;
};

// Make an empty folder for the trial to save into, in place of any that was not
// stored; OnStagingFolder, before any other event.
struct MakeStagingFolder {};

// Make a checkpoint, or this rank's shard of it, durable; OnStored.
struct StoreCheckpoint {
  int64_t index = 0;
  int shards = 1;
  // The folder to copy, as the trial named it. Empty for the staging folder.
  std::filesystem::path handed_over = {};
  std::optional<std::string> preprocessor = {};  // To add to the checkpoint.
  // If set, the trial has saved nothing, and the checkpoint holds only this.
  std::optional<int64_t> spent_budget = {};
};

// Give up PrepareFiles or StoreCheckpoint. Its event or OnFailure still comes.
struct CancelTransfer {};

// Pass the process's last output to OnOutput, and give the process up.
struct ReleaseProcess {
  // Set if it lives on, and waits on this connection for another trial.
  std::optional<ConnectionId> idle_on = {};
};

// Put the trial's folder in order and bring it to the head; OnCleanedUp, even
// if that fails.
struct CleanUp {
  // First call OnFailure if a shortage explains the trial's failure.
  bool check_disk = false;
};

// This worker's own node has run short, so it should take no more trials.
struct DrainWorker {
  std::string reason;
};

using AttemptCommand =
    std::variant<SendToHead, ReplyToTrial, PrepareFiles, AcquireProcess,
                 SignalProcess, MakeStagingFolder, StoreCheckpoint,
                 CancelTransfer, ReleaseProcess, CleanUp, DrainWorker>;

}  // namespace tune::internal

#endif  // TUNE_WORKER_ATTEMPT_IO_H_
