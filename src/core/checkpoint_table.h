#ifndef TUNE_CORE_CHECKPOINT_TABLE_H_
#define TUNE_CORE_CHECKPOINT_TABLE_H_

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "model/entry.h"
#include "model/rules.h"

namespace tune::internal {

// The checkpoints that exist, which of them are needed, and which may go.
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

  // What must go to meet `disk_budget`: superseded checkpoints before trials'
  // newest, oldest first. Spares the pinned, and the newest and the best of
  // `best_trial`. Costs O(checkpoints), but only when over the budget.
  std::vector<CheckpointId> OverBudget(const CheckpointRules& rules,
                                       std::optional<TrialId> best_trial) const;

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

  std::map<CheckpointId, Kept> kept_;
  std::set<TrialId> changed_;
  int64_t arrivals_ = 0;
  int64_t bytes_ = 0;
  int64_t pins_ = 0;
};

}  // namespace tune::internal

#endif  // TUNE_CORE_CHECKPOINT_TABLE_H_
