#ifndef TUNE_CORE_NODE_TABLE_H_
#define TUNE_CORE_NODE_TABLE_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "core/trial_table.h"
#include "model/entry.h"

namespace tune::internal {

// The failures on one node since a trial last succeeded there, and what has
// come of them.
struct FailureStreak {
  NodeJudged::Verdict verdict = NodeJudged::Verdict::kCleared;
  std::string reason;  // For the verdict.
  std::string error;   // The first line of the latest failure's.
  int64_t length = 0;
  int64_t latest = 0;  // The number of the attempt that failed last.
  int64_t limit = 0;   // The length at which the node is suspected.
  // The trials that have not failed elsewhere since, each with the sequence of
  // its last result here.
  std::map<TrialId, int64_t> trials;
  // One of them that has got further on another node, and that node.
  std::optional<std::pair<TrialId, std::string>> passed_elsewhere;

  // A success is an attempt that starts after the one with this number, and
  // finishes or makes more steps than any that failed. Older attempts prove
  // nothing: they may hold the only GPUs that work.
  int64_t after_attempt = 0;
  int64_t most_steps = 0;
  bool has_succeeded = false;  // Without a verdict, that ends the streak.
};

// What an experiment's entries say about the health of its nodes, which it
// knows by name. Owned by the Journal. The NodeJudge draws the conclusions.
class NodeTable {
 public:
  // Call once `trials` has taken the entry.
  void Apply(const Entry& entry, const TrialTable& trials);

  const std::map<std::string, FailureStreak>& streaks() const {
    return streaks_;
  }
  bool IsSetAside(const std::string& node) const;
  // How often each trial has failed there without being excused.
  std::map<TrialId, int64_t> FailuresOn(const std::string& node) const;
  // Those of the trial's open attempt.
  const Strings& NodesOf(TrialId trial) const {
    return attempts_.at(trial).nodes;
  }
  // Whether an attempt is open that could be the node's success.
  bool MaySucceed(const std::string& node) const;
  // Whether the node may yet turn out to be to blame.
  bool IsInDoubt(const FailureStreak& streak) const;
  bool IsInDoubt(TrialId trial) const;

 private:
  struct Attempt {
    int64_t number = 0;  // Among all of the experiment's.
    int64_t from = 0;    // The sequence that it started at.
    Strings nodes;
    Strings failed_on = {};  // The nodes in whose streaks its trial is.
  };

  void OnStart(const AttemptStarted& started);
  void OnEnd(const AttemptEnded& ended, const TrialState& trial);
  void OnFailure(const TrialState& trial, const std::string& node,
                 const std::string& error);
  // The open attempt has got this far. `finished` counts as any distance.
  void OnProgress(const TrialState& trial, bool finished);
  void OnSuccess(const std::string& node);
  void OnVerdict(const NodeJudged& judged);
  void Forget(TrialId trial, const std::string& node);
  void ForgetEverywhere(TrialId trial);
  void ForgetAllButVerdicts();
  void NoteName(const std::string& node);
  FailureStreak* Find(const std::string& node);

  std::map<TrialId, Attempt> attempts_;
  int64_t attempts_started_ = 0;
  std::map<std::string, FailureStreak> streaks_;
  std::map<std::string, std::map<TrialId, int64_t>> failures_;
  std::map<std::string, int> false_alarms_;
  std::string first_name_;
  bool has_several_nodes_ = false;
};

}  // namespace tune::internal

#endif  // TUNE_CORE_NODE_TABLE_H_
