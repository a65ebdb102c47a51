#ifndef TUNE_SIMULATOR_LIB_AUDITOR_H_
#define TUNE_SIMULATOR_LIB_AUDITOR_H_

#include <map>
#include <optional>
#include <vector>

#include "core/trial_table.h"
#include "simulator/lib/world.h"

namespace tune::internal::sim {

// Follows an experiment's committed entries with bookkeeping of its own, and
// throws a Violation if they, or the core's state, cannot be right.
class Auditor {
 public:
  void Commit(const Entry& entry);

  // Checks the pins, the counts and the checkpoints on the disk.
  void CheckTables(ExperimentId id, const TrialTable& trials,
                   const World::Disk& disk) const;

  // A trial's results, without those that a rollback abandoned.
  const std::vector<Result>& HistoryOf(TrialId trial) const {
    return trials_.at(trial).history;
  }
  bool Keeps(CheckpointId id) const { return checkpoints_.contains(id); }

 private:
  // The weights after some step.
  struct Mark {
    uint64_t digest = 0;
    int64_t iteration = 0;
  };

  // Where a trial's history goes on from a donor's checkpoint.
  struct CloneStart {
    int64_t sequence = 0;
    CheckpointId source;
    Mark mark;
    Config config;
  };

  struct Audited {
    std::vector<Result> history;
    std::vector<Mark> marks = {Mark()};  // By sequence.
    std::vector<CloneStart> clone_starts;
    Mark mark;
    ConfigPtr config;
    int attempt = 0;
    bool open = false;
    bool ended = false;
    int64_t next_checkpoint = 0;
  };

  void OnStart(Audited& trial, const AttemptStarted& started) const;
  static void OnResult(Audited& trial, const Result& result);

  std::vector<Audited> trials_;
  std::map<CheckpointId, Mark> checkpoints_;
};

}  // namespace tune::internal::sim

#endif  // TUNE_SIMULATOR_LIB_AUDITOR_H_
