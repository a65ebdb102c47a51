// An experiment's state, as a function of its entries alone. A live run and a
// replay go through the same Apply, so they cannot come to differ.
#ifndef TUNE_CORE_TRIAL_TABLE_H_
#define TUNE_CORE_TRIAL_TABLE_H_

#include <array>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/checkpoint_table.h"
#include "model/entry.h"

namespace tune::internal {

struct Scored {
  double objective = 0;
  int64_t sequence = 0;
};

// Somewhere that an attempt can start.
struct RestorePoint {
  std::optional<CheckpointId> checkpoint;  // Its own or a donor's.
  ConfigPtr config;
  Position position;
  std::optional<Scored> scored;
};

// Decisions that wait for a checkpoint. They outlive a crash, and are carried
// out when the trial saves at `sequence` or later.
struct DeferredActions {
  int64_t sequence = 0;
  bool pause = false;
  bool stop = false;
  ConfigPtr config = nullptr;  // To restart with, as is `group`.
  std::optional<PlacementGroup> group = std::nullopt;

  bool restarts() const { return pause || config != nullptr || group; }
  bool leaves() const { return stop || restarts(); }
};

struct TrialState {
  TrialId id = 0;
  uint32_t seed = 0;
  ConfigPtr config;
  std::optional<PlacementGroup> request;  // Computed by the trainable.
  std::optional<PlacementGroup> resized;  // Granted by the scheduler.
  int64_t ticket = 0;  // Its place in the queue, kept through a retry.
  std::vector<RestorePoint> restore_points;  // Oldest first; never empty.
  std::optional<CheckpointId> pinned;
  int64_t next_checkpoint = 0;

  int attempts = 0;
  int64_t failures = 0;
  int failures_in_a_row = 0;  // With no new step between them.
  bool attempt_open = false;  // Its processes may exist.
  bool released = false;      // Nothing more is wanted of the open attempt.
  bool held = false;          // Paused by the scheduler.
  std::optional<DeferredActions> intent;
  std::optional<EndCause> end;
  std::string error;

  int64_t sequence = 0;  // Of the end of its history.
  int64_t iteration = 0;
  int64_t told_sequence = 0;  // The last that plug-ins have observed.
  Result last;                // The last to arrive.
  std::optional<Scored> scored;

  bool at_work() const { return attempt_open && !released; }
  TrialStatus status() const;
  TrialSummary Summary() const;
};

class TrialTable {
 public:
  explicit TrialTable(Study study) : study_(std::move(study)) {}

  // Appends to `told` what plug-ins must learn from the entry. Throws Error if
  // the entry cannot follow the earlier ones.
  void Apply(const Entry& entry, std::vector<Fact>& told);

  int64_t size() const { return std::ssize(trials_); }
  const TrialState& operator[](TrialId id) const { return trials_.at(id); }
  int64_t Count(TrialStatus status) const {
    return counts_[static_cast<size_t>(status)];
  }
  // The pending trials, by ticket.
  const std::map<int64_t, TrialId>& queue() const { return queue_; }
  int64_t results() const { return results_; }
  bool stopped() const { return stopped_; }
  bool any_resized() const { return any_resized_; }
  // The highest score of any result.
  std::optional<double> top_score() const { return top_score_; }
  // The ended trial whose last objective is the best.
  std::optional<TrialId> BestEnded() const;

  // Where the trial's next attempt starts.
  const RestorePoint& NewestRestorePoint(TrialId id) const;

  CheckpointTable& checkpoints() { return checkpoints_; }
  const CheckpointTable& checkpoints() const { return checkpoints_; }

 private:
  void Create(const TrialCreated& created);
  void Update(TrialState& trial, const Entry& entry, std::vector<Fact>& told);
  void OnAttemptStarted(TrialState& trial, const AttemptStarted& started);
  void OnResult(TrialState& trial, const Result& result,
                std::vector<Fact>& told);
  void OnDecided(TrialState& trial, const Decided& decided);
  void OnCheckpoint(TrialState& trial, const CheckpointSaved& saved,
                    std::vector<Fact>& told);
  void Reconfigure(TrialState& trial, ConfigPtr config,
                   std::optional<CheckpointId> source);
  bool Usable(const RestorePoint& point) const;
  void Repin(TrialState& trial);
  void Index(const TrialState& trial, bool present);

  Study study_;
  std::deque<TrialState> trials_;
  CheckpointTable checkpoints_;
  std::array<int64_t, 5> counts_{};
  std::map<int64_t, TrialId> queue_;
  std::set<std::pair<double, TrialId>> ended_by_score_;  // Negated: best first.
  int64_t next_ticket_ = 0;
  int64_t results_ = 0;
  bool stopped_ = false;
  bool any_resized_ = false;
  std::optional<double> top_score_;
};

}  // namespace tune::internal

#endif  // TUNE_CORE_TRIAL_TABLE_H_
