#ifndef TUNE_CORE_JOURNAL_H_
#define TUNE_CORE_JOURNAL_H_

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "core/crash_table.h"
#include "core/node_table.h"
#include "core/outbox.h"
#include "core/trial_table.h"
#include "model/messages.h"
#include "model/rules.h"

namespace tune::internal {

// The one way in which an experiment's state changes: an entry is applied to
// the trial table, told to the plug-ins and queued for the record. Private to
// the core.
//
// Once a plug-in has thrown, none is told or asked anything more, and
// `plugin_error` says why the experiment must end.
class Journal {
 public:
  // `rules` must outlive the journal.
  Journal(const Rules& rules, Plugins plugins)
      : study_(rules.study), trials_(rules), plugins_(std::move(plugins)) {}

  void Record(Entry entry);
  // For an entry that is in the record already.
  void Replay(const Entry& entry);

  std::vector<Action> AskScheduler(const Occasion& occasion);
  Stopper::Verdict AskStoppers(const Result& result);
  // Nothing if the trial must wait at every result.
  std::optional<Horizon> HorizonOf(TrialId trial);

  // For a plug-in that has asked for what cannot be done.
  void FailPlugins(const std::string& error);
  const std::string& plugin_error() const { return plugin_error_; }

  const TrialTable& trials() const { return trials_; }
  const NodeTable& nodes() const { return nodes_; }
  const CrashTable& crashes() const { return crashes_; }
  Outbox& outbox() { return outbox_; }

  // Drops the checkpoints that the rules no longer keep.
  void ApplyRetention(const CheckpointRules& rules);
  void DropCheckpoint(CheckpointId id, const char* reason);

 private:
  template <typename F>
  void CallPlugin(const char* name, F call);
  void TellScheduler(Fact& fact);
  void TellSearcher(Fact fact);
  void TellSearcherOfSettledFailures();

  std::string plugin_error_;
  bool warned_of_budget_ = false;
  Json last_ranking_;  // The ChangeableRanking of the latest run.
  const Study& study_;
  TrialTable trials_;
  NodeTable nodes_;
  CrashTable crashes_;
  // Failures that a node may be to blame for. The searcher hears of one only if
  // that doubt ends before the trial is reopened.
  std::map<TrialId, Fact> withheld_;
  Plugins plugins_;
  Outbox outbox_;
  std::vector<Fact> facts_;
};

}  // namespace tune::internal

#endif  // TUNE_CORE_JOURNAL_H_
