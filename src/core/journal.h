#ifndef TUNE_CORE_JOURNAL_H_
#define TUNE_CORE_JOURNAL_H_

#include <memory>
#include <set>
#include <vector>

#include "core/trial_table.h"
#include "model/messages.h"
#include "model/rules.h"
#include "tune/scheduler.h"
#include "tune/stopper.h"

namespace tune::internal {

struct Plugins {
  std::unique_ptr<Scheduler> scheduler;
  std::vector<std::unique_ptr<Stopper>> stoppers = {};
  bool searcher_observes = false;
};

// What an experiment wants of its driver.
struct Outbox {
  // To commit, all together.
  std::vector<Entry> entries;
  std::set<TrialId> changed_trials;
  // To carry out once that is done.
  std::vector<Command> commands;
  std::vector<CheckpointId> deletions;
  // For the searcher, facts first. Answer with ExperimentRun::OnProposal.
  std::vector<Fact> searcher_facts;
  std::optional<TrialId> proposal_wanted;
};

// The one way in which an experiment's state changes: an entry is applied to
// the book, told to the plug-ins and queued for the record. What a plug-in
// throws comes out as an Error that names it.
class Journal {
 public:
  Journal(const Study& study, Plugins plugins)
      : trials_(study), plugins_(std::move(plugins)) {}

  void Record(Entry entry);
  // For an entry that is in the record already.
  void Replay(const Entry& entry);

  std::vector<Action> AskScheduler(const Occasion& occasion) const;
  Stopper::Verdict AskStoppers(const Result& result) const;
  // Nothing if the trial must wait at every result.
  std::optional<Horizon> HorizonOf(TrialId trial) const;

  const TrialTable& trials() const { return trials_; }
  Outbox& outbox() { return outbox_; }

  // Drops the checkpoints that the rules no longer keep.
  void ApplyRetention(const CheckpointRules& rules);
  void DropCheckpoint(CheckpointId id);

 private:
  TrialTable trials_;
  Plugins plugins_;
  Outbox outbox_;
  std::vector<Fact> told_;
};

}  // namespace tune::internal

#endif  // TUNE_CORE_JOURNAL_H_
