#ifndef TUNE_CORE_CHECKPOINT_TABLE_H_
#define TUNE_CORE_CHECKPOINT_TABLE_H_

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "model/entry.h"
#include "model/rules.h"

namespace tune::internal {

// The checkpoints of one experiment, and which of them retention may delete. A
// checkpoint is pinned while some trial would restart from it. Automatic ones
// are apart from the others: which of those are kept never depends on them.
class CheckpointTable {
 public:
  void Add(const CheckpointSaved& saved);
  void Drop(CheckpointId id);
  const Checkpoint* Find(CheckpointId id) const;
  bool IsAutomatic(CheckpointId id) const { return automatic_.contains(id); }
  // Makes an automatic checkpoint one like any other.
  void MakeRegular(CheckpointId id);

  // Pins are counted. Unpinning a dropped checkpoint does nothing.
  void Pin(CheckpointId id);
  void Unpin(CheckpointId id);

  // What `keep` no longer holds, and automatic checkpoints that a newer one has
  // replaced, among the trials whose checkpoints or pins have changed since the
  // last call.
  std::vector<CheckpointId> TakeSurplus(const CheckpointRules& rules);

  // Adds the trial's newest checkpoint, and its best by `score`.
  void AddNewestAndBest(TrialId trial, const CheckpointRules& rules,
                        std::set<CheckpointId>& spared) const;
  // What must go to meet `budget`: automatic checkpoints, then superseded ones,
  // then trials' newest, oldest first. Never one that is pinned or `spared`.
  std::vector<CheckpointId> PickVictims(
      int64_t budget,
      const std::function<bool(const Checkpoint&)>& spared) const;

  int64_t bytes() const { return bytes_; }
  int64_t pins() const { return pins_; }

 private:
  struct Kept {
    CheckpointSaved saved;
    int64_t order = 0;  // Of arrival.
    int pins = 0;
  };

  // The trial's regular checkpoints, best first; the newer of equals is the
  // better.
  std::vector<const Kept*> Ranked(TrialId trial,
                                  const CheckpointRules& rules) const;
  // Whether its trial has no later one that is regular.
  bool IsNewest(CheckpointId id) const;
  // The trial's automatic checkpoints, oldest first.
  std::vector<CheckpointId> AutomaticOf(TrialId trial) const;
  // Brings `unpinned_` up to date for one checkpoint.
  void Reindex(CheckpointId id);
  void ReindexPredecessor(CheckpointId id);

  std::map<CheckpointId, Kept> kept_;
  std::set<CheckpointId> automatic_;
  // The regular ones, by whether each is its trial's newest, and then by
  // arrival.
  std::map<std::pair<bool, int64_t>, CheckpointId> unpinned_;
  std::set<TrialId> changed_;
  int64_t arrivals_ = 0;
  int64_t bytes_ = 0;
  int64_t pins_ = 0;
};

}  // namespace tune::internal

#endif  // TUNE_CORE_CHECKPOINT_TABLE_H_
