// An experiment's state, as a function of its entries alone. A live run and a
// replay go through the same Apply, so they cannot come to differ.
#ifndef TUNE_CORE_TRIAL_TABLE_H_
#define TUNE_CORE_TRIAL_TABLE_H_

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/checkpoint_table.h"
#include "core/leaderboard.h"
#include "core/patience.h"
#include "core/repeat_table.h"
#include "model/entry.h"

namespace tune::internal {

// A state from which an attempt can start: a checkpoint, or the beginning.
struct RestorePoint {
  std::optional<CheckpointId> checkpoint;  // Its own or a donor's.
  ConfigPtr config;
  Position position;
  std::optional<Scored> scored;
  Outcomes outcomes = nullptr;
};

// Decisions that wait for a checkpoint. They outlive a crash, and are carried
// out when the trial saves at `sequence` or later.
struct DeferredActions {
  int64_t sequence = 0;
  bool pause = false;
  std::optional<EndCause> stop = std::nullopt;
  ConfigPtr config = nullptr;  // To restart with, as is `group`.
  std::optional<PlacementGroup> group = std::nullopt;

  bool restarts() const { return pause || config != nullptr || group; }
  bool leaves() const { return stop.has_value() || restarts(); }
};

// Why a kStop ends its trial.
inline EndCause StopCauseOf(const Action& stop) {
  return stop.at_bound ? EndCause::kStoppedAtBound : EndCause::kStopped;
}

// What the head holds of one trial. Its size does not depend on how much the
// trial has reported.
struct TrialState {
  TrialId id = 0;
  uint32_t seed = 0;
  ConfigPtr config;
  std::optional<PlacementGroup> request;  // Computed by the trainable.
  std::optional<PlacementGroup> resized;  // Granted by the scheduler.
  std::shared_ptr<const TrainerTask> task;
  int64_t ticket = 0;  // Its place in the queue, kept through a retry.
  std::vector<RestorePoint> restore_points;  // Oldest first; never empty.
  std::optional<CheckpointId> pinned;
  // What a clone would copy, while `pinned` is automatic.
  std::optional<CheckpointId> pinned_for_clones;
  int64_t next_checkpoint = 0;

  int attempts = 0;
  int64_t failures = 0;
  int failures_in_a_row = 0;  // With no new step between them.
  bool attempt_open = false;  // Its processes may exist.
  bool released = false;      // Nothing more is wanted of the open attempt.
  bool paused = false;        // By the scheduler.
  bool held = false;          // Paused by the user.
  // The scheduler's last pause judged it, and did not just share out slots.
  bool pause_is_verdict = false;
  // The experiment's end stopped it, so a later run may go on with it.
  bool ended_with_run = false;
  std::optional<DeferredActions> deferred;
  std::optional<EndCause> end;
  bool metric_missing = false;  // As in TrialEnded.
  bool still_at_bound = false;  // It ended at a bound that this run has too.
  std::string error;

  int64_t sequence = 0;  // Of the end of its history.
  int64_t iteration = 0;
  int64_t observed_sequence =
      0;  // The last that plug-ins have observed.
          // The open attempt's last result, or one that awaits a decision.
  std::unique_ptr<Result> last;
  std::optional<Scored> scored;
  Outcomes outcomes;                // The last value of each.
  std::optional<double> violation;  // As in TrialSummary, as is `repeat`.
  std::optional<Repeat> repeat;

  bool is_training() const { return attempt_open && !released; }
  TrialStatus status() const;
  TrialSummary Summary() const;
};

// All trials and checkpoints of one experiment, with the indexes that keep each
// question quick. Owned by the Journal, which alone applies entries to it.
class TrialTable {
 public:
  // `rules` must outlive the table.
  explicit TrialTable(const Rules& rules) : rules_(rules), repeats_(rules) {}

  // Appends to `told` what plug-ins must learn from the entry. Throws Error if
  // the entry cannot follow the earlier ones.
  void Apply(const Entry& entry, std::vector<Fact>& facts);

  int64_t size() const { return std::ssize(trials_); }
  const TrialState& operator[](TrialId id) const { return trials_.at(id); }
  int64_t Count(TrialStatus status) const {
    return counts_[static_cast<size_t>(status)];
  }
  // The pending trials, by ticket.
  const std::map<int64_t, TrialId>& queue() const { return queue_; }
  // The unended trials that the user has paused.
  const std::set<TrialId>& held() const { return held_; }
  // How many trials the user has added.
  int64_t added() const { return added_; }
  // Those that the scheduler has paused, and that have not ended.
  const std::set<TrialId>& paused() const { return paused_; }
  int64_t results() const { return results_; }
  bool stopped() const { return stopped_; }
  bool any_resized() const { return any_resized_; }
  // The highest score of any result that meets the outcome constraints; with
  // repeats, of any config that has had them all.
  std::optional<double> top_score() const { return top_score_; }
  std::optional<TrialId> BestEnded() const { return leaderboard_.Best(); }
  // Whether `patience` allows no more new trials.
  bool OutOfPatience() const;
  // Whether `scope` is "all", and the trial's last result is its best.
  bool IsAtBest(TrialId id) const;
  // Its last result as plug-ins see it: with the value that the trial counts
  // as.
  Result LastForPlugins(TrialId id) const;
  // As CheckpointTable::TakeSurplus. With `scope` "all", spares each trial's
  // best.
  std::vector<CheckpointId> TakeSurplus();
  // The checkpoints that must go to meet `disk_budget`. It spares the winners',
  // and looks only if a checkpoint or a trial's state has changed since.
  std::vector<CheckpointId> TakeOverBudget();

  Margins MarginsOf(const TrialState& trial) const;

  // How many trials there are, without further repeats. Plans and searchers
  // count and number by this.
  int64_t configs() const { return rules_.repeats ? repeats_.size() : size(); }
  // How many trials so many configs come to, as far as that is known.
  int64_t PlannedFor(int64_t config_count) const;
  // The trial to create before another config, as in RepeatTable::Next.
  std::optional<TrialCreated> NextRepeat(bool more_configs) const;
  // All trials of this one's config, itself included.
  std::vector<TrialId> RepeatsOf(TrialId id) const;
  // A scheduler hears only of each config's first repeat.
  bool IsScheduled(TrialId id) const {
    return !trials_[id].repeat || trials_[id].repeat->index == 0;
  }
  // Appends what the searcher is to learn from the fact that Apply has just
  // given.
  void TellSearcher(Fact fact, std::vector<Fact>& facts);

  // Where the trial's next attempt starts.
  const RestorePoint& NewestRestorePoint(TrialId id) const;
  // What decisions go by. It passes over automatic checkpoints, whose timing
  // differs from run to run.
  std::optional<CheckpointId> NewestRegularCheckpoint(TrialId id) const;

  CheckpointTable& checkpoints() { return checkpoints_; }
  const CheckpointTable& checkpoints() const { return checkpoints_; }

 private:
  void Create(const TrialCreated& created);
  void Update(TrialState& trial, const Entry& entry, std::vector<Fact>& facts);
  void OnAttemptStarted(TrialState& trial, const AttemptStarted& started);
  void OnResult(TrialState& trial, const Result& result,
                std::vector<Fact>& facts);
  void OnEnded(TrialState& trial, const TrialEnded& ended) const;
  void OnDecided(TrialState& trial, const Decided& decided);
  void OnCheckpoint(TrialState& trial, const CheckpointSaved& saved,
                    std::vector<Fact>& facts);
  void Reconfigure(TrialState& trial, ConfigPtr config,
                   std::optional<CheckpointId> source);
  bool Usable(const RestorePoint& point) const;
  void TellOfLast(Fact::Kind kind, const TrialState& trial,
                  std::vector<Fact>& facts) const;
  void UpdateViolation(TrialState& trial) const;
  // After one of a config's trials was created, ended or reopened.
  void Repool(const TrialState& changed);
  bool HoldsBest(const Checkpoint& checkpoint) const;
  void KeepLastStep(const TrialState& trial);
  void Repin(TrialState& trial);
  void Index(const TrialState& trial, bool present);
  void IndexRank(const TrialState& trial, bool present);

  const Rules& rules_;
  std::deque<TrialState> trials_;
  CheckpointTable checkpoints_;
  std::array<int64_t, 5> counts_{};
  std::map<int64_t, TrialId> queue_;
  std::set<TrialId> held_;
  int64_t added_ = 0;
  std::set<TrialId> paused_;
  Leaderboard leaderboard_;
  GainCounter gains_;
  RepeatTable repeats_;
  bool budget_checked_ = false;
  int64_t next_ticket_ = 0;
  int64_t results_ = 0;
  bool stopped_ = false;
  bool any_resized_ = false;
  std::optional<double> top_score_;
};

}  // namespace tune::internal

#endif  // TUNE_CORE_TRIAL_TABLE_H_
