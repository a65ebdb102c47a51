#ifndef TUNE_CORE_NODE_JUDGE_H_
#define TUNE_CORE_NODE_JUDGE_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/text.h"
#include "core/failed_start.h"
#include "core/journal.h"
#include "core/requests.h"
#include "placement/ledger.h"

namespace tune::internal {

// Tells a bad node from bad configs, for one experiment. Its ExperimentRun owns
// it, and the constructor's arguments must outlive it.
//
// After a streak of failures a node is suspected: it takes no trials, while a
// few of those that failed are checked on other nodes. If they all fail again,
// it is cleared. If one gets further, it is set aside and its failures are
// excused. It is then tried again after ever longer pauses, and whenever it
// joins, until a trial succeeds there.
class NodeJudge {
 public:
  NodeJudge(const Rules& rules, Journal& journal, const Ledger& ledger,
            Requests& requests, FailedStart& failed_start)
      : rules_(rules),
        journal_(journal),
        ledger_(ledger),
        requests_(requests),
        failed_start_(failed_start) {}

  void OnNodeJoined(NodeId id, const std::string& name);
  // Records the verdicts that are due, reopens trials, and tells `requests`
  // which nodes are closed.
  void Review(double now);
  // Clears every node that is set aside.
  void ClearAll(const std::string& reason);

  // The nodes that this trial is not to start on: those that are closed, and
  // doubtful ones if it is under test itself and others could hold it.
  NodeSet AvoidedBy(TrialId trial, const PlacementGroup& group) const;
  // How many failed trials should not yet count towards ending the run.
  int64_t FailedInDoubt(bool more_trials) const;
  // Of nodes in the ledger, each once.
  Strings NamesOf(const Reservation& reservation) const;

 private:
  // The times that belong to a streak. They are not recorded, so they start
  // anew with each run.
  struct Timing {
    int64_t latest = 0;  // As in FailureStreak, at the last review.
    double failed_at = 0;
    double pause_s = 0;
    double closed_until = 0;
    std::optional<double> unchecked_since;
  };

  void ReviewNode(const std::string& node);
  void SuspectIfCheckable(const std::string& node);
  void ReviewSuspect(const std::string& node);
  void ExcuseFailures(const std::string& node);
  void Pause(Timing& timing) const;
  void Judge(const std::string& node, NodeJudged::Verdict verdict,
             std::string reason);
  bool MayReopen(TrialId trial) const;
  void Reopen(TrialId trial, const std::string& node);
  // Whether nodes other than this one, and without a verdict, could hold it.
  bool FitsElsewhere(TrialId trial, const std::string& node) const;
  void AddIdOf(const std::string& node, NodeSet& ids) const;
  const FailureStreak& StreakOf(const std::string& node) const {
    return journal_.nodes().streaks().at(node);
  }

  const Rules& rules_;
  Journal& journal_;
  const Ledger& ledger_;
  Requests& requests_;
  FailedStart& failed_start_;
  double now_ = 0;
  std::map<std::string, NodeId> ids_;  // Of each name's latest session.
  std::map<std::string, Timing> timings_;
};

}  // namespace tune::internal

#endif  // TUNE_CORE_NODE_JUDGE_H_
