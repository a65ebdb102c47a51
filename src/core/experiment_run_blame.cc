// The part of ExperimentRun that works out whether a node or a trial is to
// blame for an attempt's end.
#include <fmt/format.h>

#include <algorithm>
#include <variant>

#include "core/experiment_run.h"

namespace tune::internal {

void ExperimentRun::NoteCrash(NodeId node, const std::string& name,
                              const std::string& reason) {
  for (auto& [id, attempt] : open_) {
    Blame& blame = attempt.blame;
    if (blame.head_was_suspended || !blame.crashed_node.empty() ||
        std::ranges::count(attempt.reservation, node, &Grant::node) == 0)
      continue;
    blame.crashed_node = name;
    blame.crash_reason = reason;
  }
}

void ExperimentRun::NoteRankFailure(const Event& event) {
  const auto* exited = std::get_if<Exited>(&event.what);
  if (exited == nullptr || exited->exit != Exit::kFailed) return;
  OpenAttempt& attempt = open_.at(event.attempt.trial);
  Blame& blame = attempt.blame;
  const Reservation& ranks = attempt.relay->grants();
  const int rank = event.attempt.rank;
  if (rank < 0 || rank >= std::ssize(ranks) || blame.rank_died ||
      (exited->announced && !blame.failed_node.empty()))
    return;
  for (const std::string& name : judge_.NamesOf({ranks[rank]}))
    blame.failed_node = name;
  blame.rank_died = !exited->announced;
}

AttemptEnded ExperimentRun::WithBlame(AttemptEnded ended) const {
  const Blame& blame = open_.at(ended.trial).blame;
  if (ended.exit == Exit::kFailed) {
    const Strings& nodes = journal_.nodes().NodesOf(ended.trial);
    ended.node = nodes.size() == 1 ? nodes.front() : blame.failed_node;
    ended.excused = journal_.nodes().IsSetAside(ended.node);
    ended.will_retry |= ended.excused;
  } else if (ended.exit == Exit::kLost && !ending_ &&
             !blame.crashed_node.empty()) {
    ended.node = blame.crashed_node;
    ended.reason = "its node went away without notice: " + blame.crash_reason;
  }
  return ended;
}

void ExperimentRun::ActOnCrash(const AttemptEnded& ended, const Blame& blame) {
  if (ended.exit != Exit::kLost || ended.node.empty()) return;
  if (crashes().HasReachedLimit(ended.trial)) {
    End({ended.trial, EndCause::kFailed,
         fmt::format("it took its node down {} times with no progress in "
                     "between, the last time while it ran alone on {}: {}",
                     CrashTable::kLimit, ended.node, blame.crash_reason)});
  } else if (crashes().suspects().contains(ended.trial)) {
    journal_.Record(Notice{
        fmt::format("trial {} has lost its node {} times without notice or "
                    "progress, so it runs alone until it gets further",
                    ended.trial, CrashTable::kLimit - 1),
        ended.trial});
  }
}

void ExperimentRun::ReviewNodes() {
  if (!is_ending()) judge_.Review(now_);
}

std::optional<Ending> ExperimentRun::EndingNow() const {
  return EndingByRules(
      rules_, trials(), Elapsed(),
      judge_.FailedInDoubt(MoreTrials() || !trials().queue().empty()));
}

NodeSet ExperimentRun::NodesHeldBy(TrialId id) const {
  NodeSet nodes;
  if (const auto attempt = open_.find(id); attempt != open_.end()) {
    for (const Grant& grant : attempt->second.reservation)
      nodes.insert(grant.node);
  }
  return nodes;
}

}  // namespace tune::internal
