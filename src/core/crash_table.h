#ifndef TUNE_CORE_CRASH_TABLE_H_
#define TUNE_CORE_CRASH_TABLE_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "core/trial_table.h"
#include "model/entry.h"

namespace tune::internal {

// Counts how often each trial's node has crashed, that is, gone without notice,
// since the trial last made a new step or a checkpoint. Owned by the Journal.
//
// Any of a node's trials may have caused a crash. So one crash short of the
// limit a trial is a suspect, and runs alone.
class CrashTable {
 public:
  static constexpr int kLimit = 3;

  // Call once `trials` has taken the entry.
  void Apply(const Entry& entry, const TrialTable& trials);

  // None of them has ended.
  const std::set<TrialId>& suspects() const { return suspects_; }
  bool HasReachedLimit(TrialId trial) const;
  // If all of the trial's crashes were of one node, which may be the cause.
  std::optional<std::string> OnlyNodeOf(TrialId trial) const;

 private:
  struct Crashes {
    int count = 0;
    int64_t furthest_sequence = 0;
    std::set<std::string> nodes;
  };

  void Forget(TrialId trial);

  std::map<TrialId, Crashes> crashes_;
  std::set<TrialId> suspects_;
};

}  // namespace tune::internal

#endif  // TUNE_CORE_CRASH_TABLE_H_
