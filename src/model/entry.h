// The record's entries. An experiment's state is what they add up to, in order.
#ifndef TUNE_MODEL_ENTRY_H_
#define TUNE_MODEL_ENTRY_H_

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/types.h"
#include "placement/group.h"
#include "tune/fact.h"

namespace tune::internal {

// A head has opened the experiment, for the first time or again.
struct RunStarted {
  nlohmann::json settings;  // As resolved, without the values of `env`.
  nlohmann::json inputs;    // A fingerprint for each program and input file.
  // The keys that --amend has let change since the last run.
  std::vector<std::string> amended = {};
};

// The head is done with the experiment. A killed one records none.
struct RunEnded {
  Outcome outcome = Outcome::kFinished;
  std::string reason;  // Empty if it simply ran out of trials.
};

// A stopper ended the experiment.
struct ExperimentStopped {};

// Something that the user should know. Here and in RunEnded, anything that a
// trial has said goes after the first line, which alone is logged.
struct Notice {
  std::string text;
  std::optional<TrialId> trial = std::nullopt;  // The one that it is about.
  bool routine = false;  // No warning, so --quiet hides it.
};

// A worker offers its resources.
struct NodeJoined {
  std::string node;
  std::string resources;  // Such as "cpu 4, gpu 1".
  bool embedded = false;  // The head's own worker.
  // If it can outlive the head: its NodeId, which holds under later heads too,
  // and a number that stays the same if the worker starts again.
  std::optional<int64_t> session = std::nullopt;
  std::optional<int64_t> identity = std::nullopt;
};

// A worker has drained, or is lost.
struct NodeLeft {
  std::string node;
  std::string reason;
};

// The core's verdict on a node on which trials have kept failing.
struct NodeJudged {
  enum class Verdict { kCleared, kSuspected, kSetAside };
  std::string node;
  Verdict verdict = Verdict::kCleared;
  std::string reason;
  std::string error = {};  // The first line of the latest failure's.
};

// A trial gets back the retries that it spent on a node which is now set aside.
struct FailuresExcused {
  TrialId trial = 0;
  std::string node;
  int64_t count = 0;
};

// The user's request for one more trial, on top of `num_samples`.
struct Addition {
  std::string id;
  nlohmann::json values;  // A part of its config.
};

// A new trial, with the config that was drawn or suggested for it.
struct TrialCreated {
  TrialId trial = 0;
  uint32_t seed = 0;
  ConfigPtr config;
  // Computed by the trainable; overrides the experiment's `resources`.
  std::optional<PlacementGroup> request = std::nullopt;
  std::optional<TrainerTask> task = std::nullopt;
  std::optional<Addition> added = std::nullopt;
  int repeat = 0;
  TrialId repeat_of = 0;  // The config's first trial, if `repeat` is above 0.
};

// The core has placed a trial on a node. Its results after `from.sequence`
// leave its history, as the attempt repeats those steps.
struct AttemptStarted {
  TrialId trial = 0;
  int attempt = 0;
  std::string node;
  ConfigPtr config;
  Position from;
  std::vector<std::string> other_nodes = {};  // Of a group.
  // What a later head needs to adopt it, if it can outlive this one.
  nlohmann::json holding = nullptr;
};

// Where an attempt's process runs; of a group, the first to start.
struct ProcessStarted {
  TrialId trial = 0;
  int attempt = 0;
  std::string hostname;
  std::string node_ip;
  int pid = 0;
};

// An action of the scheduler or of a stopper, which the core has accepted.
struct Decided {
  Action action;
  // If set, the action waits for a checkpoint at this result or a later one.
  std::optional<int64_t> after_saving = std::nullopt;
  // What a clone of another trial starts from.
  std::optional<CheckpointId> source = std::nullopt;
  // Where the trial stood, for `events`.
  int64_t iteration = 0;
  std::optional<double> objective = std::nullopt;
  std::string reason = {};  // If the scheduler gave one.
};

// A checkpoint is whole and synced.
struct CheckpointSaved {
  Checkpoint checkpoint;
  std::optional<double> score;  // Of `checkpoint.score`, as reported.
  // Saved only as no period is set, or as the trial was at a new best. It is
  // kept while it is the newest or the best, and no scheduler hears of it.
  bool automatic = false;
};

// Retention, or damage, has taken a checkpoint away.
struct CheckpointDropped {
  CheckpointId id;
  std::string reason = {};
};

// An attempt's processes are gone, and its resources free.
struct AttemptEnded {
  TrialId trial = 0;
  int attempt = 0;
  Exit exit = Exit::kCompleted;
  std::string error;
  // For kLost and kLeft, unless a decision about the trial explains it.
  std::string reason = {};
  bool will_retry = false;  // For kFailed.
  // A plug-in had failed, so none has decided on the attempt's last result.
  bool undecided = false;
  // For kFailed, where it failed, if that is known. For kLost, the node that
  // went without notice, if one did.
  std::string node = {};
  bool excused = false;  // That node is set aside, so no retry is spent.
};

// No more attempts follow, unless the trial is reopened.
struct TrialEnded {
  TrialId trial = 0;
  EndCause cause = EndCause::kCompleted;
  std::string error;
  // It failed only in that it ran to its end without reporting the metric.
  bool metric_missing = false;
  // For kBound, the one that it met. For kLeftPaused, why the run ended, if it
  // was that and not the scheduler which kept the trial from going on.
  std::string bound = {};
};

// An ended trial is queued again, for a raised limit, --retry-failed or a bad
// node.
struct TrialReopened {
  TrialId trial = 0;
  bool retries = false;  // It had failed.
  // If set, this node is or may be to blame for its failure. The trial keeps
  // its place in the queue, and gets no new retries.
  std::string node = {};
};

// A trial will repeat the steps that it has made since its restore point.
struct StepsLost {
  TrialId trial = 0;
  int64_t steps = 0;
  int64_t iteration = 0;  // Of the restore point.
};

// `tunectl set` has changed these settings, until the run ends.
struct SettingsChanged {
  nlohmann::json values;
};

// The trial is to save and leave, and no attempt starts until it is resumed.
struct PausedByUser {
  TrialId trial = 0;
};

// Lifts the user's pause; or if there is none, the scheduler's.
struct ResumedByUser {
  TrialId trial = 0;
  bool cannot_save = false;  // Which is why the core has lifted it.
};

using Entry = std::variant<
    Result, RunStarted, RunEnded, ExperimentStopped, Notice, TrialCreated,
    AttemptStarted, ProcessStarted, Decided, CheckpointSaved, CheckpointDropped,
    AttemptEnded, TrialEnded, TrialReopened, NodeJoined, NodeLeft, StepsLost,
    SettingsChanged, PausedByUser, ResumedByUser, NodeJudged, FailuresExcused>;

// The entries that change no trial, which the head may record by itself.
using Announcement = std::variant<RunStarted, Notice, NodeJoined, NodeLeft>;

// The trial that an entry changes, if any.
std::optional<TrialId> TrialOf(const Entry& entry);

}  // namespace tune::internal

#endif  // TUNE_MODEL_ENTRY_H_
