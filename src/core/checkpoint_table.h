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
// checkpoint is pinned while some trial would restart from it.
class CheckpointTable {
 public:
  void Add(const CheckpointSaved& saved);
  void Drop(CheckpointId id);
  const Checkpoint* Find(CheckpointId id) const;

  // Pins are counted. Unpinning a dropped checkpoint does nothing.
  void Pin(CheckpointId id);
  void Unpin(CheckpointId id);

  // What `keep` no longer holds, among the trials whose checkpoints or pins
  // have changed since the last call.
  std::vector<CheckpointId> TakeSurplus(const CheckpointRules& rules);

  // Adds the trial's newest checkpoint, and its best by `score`.
  void AddNewestAndBest(TrialId trial, const CheckpointRules& rules,
                        std::set<CheckpointId>& spared) const;
  // What must go to free `excess` bytes: superseded checkpoints before trials'
  // newest, oldest first. Never one that is pinned or `spared`.
  std::vector<CheckpointId> PickVictims(
      int64_t excess,
      const std::function<bool(const Checkpoint&)>& spared) const;

  int64_t bytes() const { return bytes_; }
  int64_t pins() const { return pins_; }

 private:
  struct Kept {
    CheckpointSaved saved;
    int64_t order = 0;  // Of arrival.
    int pins = 0;
  };

  // The trial's checkpoints, best first; the newer of equals is the better.
  std::vector<const Kept*> Ranked(TrialId trial,
                                  const CheckpointRules& rules) const;
  bool IsNewest(CheckpointId id) const;
  // Brings `unpinned_` up to date for one checkpoint.
  void Reindex(CheckpointId id);
  void ReindexPredecessor(CheckpointId id);

  std::map<CheckpointId, Kept> kept_;
  // By whether each is its trial's newest, and then by arrival.
  std::map<std::pair<bool, int64_t>, CheckpointId> unpinned_;
  std::set<TrialId> changed_;
  int64_t arrivals_ = 0;
  int64_t bytes_ = 0;
  int64_t pins_ = 0;
};

}  // namespace tune::internal

#endif  // TUNE_CORE_CHECKPOINT_TABLE_H_
