#ifndef TUNE_CORE_OUTBOX_H_
#define TUNE_CORE_OUTBOX_H_

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "model/messages.h"
#include "model/policy.h"
#include "tune/scheduler.h"
#include "tune/stopper.h"

namespace tune::internal {

// The user's and the built-in parts that decide on the head's thread.
struct Plugins {
  std::unique_ptr<Scheduler> scheduler;
  std::vector<std::unique_ptr<Stopper>> stoppers = {};
  bool searcher_observes = false;
};

// What the core wants done for one experiment. The driver empties it in each
// turn of the head's loop.
struct Outbox {
  // To commit, all together.
  std::vector<Entry> entries;
  std::set<TrialId> changed_trials;
  UsageByAttempt usage;
  // To carry out once that is done.
  std::vector<Command> commands;
  std::vector<CheckpointId> deletions;
  // For the searcher, facts first. Answer with ExperimentRun::OnProposal.
  std::vector<Fact> searcher_facts;
  std::optional<TrialId> proposal_wanted;
  // If set, that trial is to be far from the earlier ones: see FailedStart.
  std::optional<int> distant_trial;
  // If set, that trial is the one that this asks for.
  std::optional<Addition> addition;
  // Also after the facts. Answer with ExperimentRun::OnVerdict.
  std::optional<PolicyQuestion> policy_question;
};

}  // namespace tune::internal

#endif  // TUNE_CORE_OUTBOX_H_
