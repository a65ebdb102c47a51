#ifndef TUNE_CORE_JOURNAL_H_
#define TUNE_CORE_JOURNAL_H_

#include <memory>
#include <set>
#include <vector>

#include "core/outbox.h"
#include "core/trial_table.h"
#include "model/messages.h"
#include "model/rules.h"

namespace tune::internal {

// The one way in which an experiment's state changes: an entry is applied to
// the trial table, told to the plug-ins and queued for the record. What a
// plug-in throws comes out as an Error that names it. Private to the core.
class Journal {
 public:
  // `rules` must outlive the journal.
  Journal(const Rules& rules, Plugins plugins)
      : trials_(rules), plugins_(std::move(plugins)) {}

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
