#include "core/node_table.h"

#include <algorithm>
#include <variant>

#include "base/overloaded.h"

namespace tune::internal {

void NodeTable::Apply(const Entry& entry, const TrialTable& trials) {
  std::visit(
      Overloaded{
          [&](const Result& result) {
            OnProgress(trials[result.trial], /*finished=*/false);
          },
          [&](const AttemptStarted& started) { OnStart(started); },
          [&](const AttemptEnded& ended) { OnEnd(ended, trials[ended.trial]); },
          [&](const TrialEnded& ended) {
            // A script may swallow its error, and exit with status 0.
            if (ended.metric_missing && attempts_.contains(ended.trial))
              OnFailure(trials[ended.trial], NodesOf(ended.trial).front(),
                        ended.error);
          },
          [&](const TrialReopened& reopened) {
            if (reopened.node.empty()) ForgetEverywhere(reopened.trial);
          },
          [&](const FailuresExcused& excused) {
            Forget(excused.trial, excused.node);
          },
          [&](const NodeJudged& judged) { OnVerdict(judged); },
          [&](const NodeJoined& joined) { NoteName(joined.node); },
          [&](const NodeLeft& left) {
            const FailureStreak* streak = Find(left.node);
            if (streak != nullptr &&
                streak->verdict == NodeJudged::Verdict::kCleared)
              streaks_.erase(left.node);
          },
          [&](const RunEnded& ended) {
            if (ended.outcome != Outcome::kInterrupted) ForgetAllButVerdicts();
          },
          [](const auto& /*other*/) {}},
      entry);
}

void NodeTable::OnStart(const AttemptStarted& started) {
  Attempt attempt{++attempts_started_, started.from.sequence, {started.node}};
  attempt.nodes.insert(attempt.nodes.end(), started.other_nodes.begin(),
                       started.other_nodes.end());
  for (const std::string& node : attempt.nodes) NoteName(node);
  for (const auto& [node, streak] : streaks_) {
    if (streak.trials.contains(started.trial))
      attempt.failed_on.push_back(node);
  }
  attempts_[started.trial] = std::move(attempt);
}

void NodeTable::OnEnd(const AttemptEnded& ended, const TrialState& trial) {
  if (!attempts_.contains(trial.id)) return;
  if (FailureStreak* streak = ended.excused ? Find(ended.node) : nullptr) {
    ++streak->length;
    streak->latest = attempts_.at(trial.id).number;
    streak->error = FirstLine(ended.error);
  } else if (ended.exit == Exit::kFailed) {
    OnFailure(trial, ended.node, ended.error);
  } else if (trial.end == EndCause::kCompleted ||
             trial.end == EndCause::kBound) {
    OnProgress(trial, /*finished=*/true);
  }
  attempts_.erase(trial.id);
}

void NodeTable::OnFailure(const TrialState& trial, const std::string& node,
                          const std::string& error) {
  const Attempt& attempt = attempts_.at(trial.id);
  bool was_check = false;
  for (const std::string& earlier : attempt.failed_on) {
    FailureStreak* streak = Find(earlier);
    if (streak == nullptr || earlier == node) continue;
    streak->trials.erase(trial.id);
    was_check |= streak->verdict == NodeJudged::Verdict::kSuspected;
  }
  if (node.empty()) return;
  ++failures_[node][trial.id];
  // It was picked for having failed, so it says nothing about this node.
  if (was_check) return;
  FailureStreak& streak = streaks_[node];
  if (streak.length++ == 0) {
    // Where many configs fail, long streaks come by chance.
    constexpr int64_t kShortestLimit = 3;
    constexpr int kMostDoublings = 16;
    streak.limit = kShortestLimit
                   << std::min(false_alarms_[node], kMostDoublings);
    streak.after_attempt = attempt.number;
  }
  streak.latest = attempt.number;
  streak.error = FirstLine(error);
  streak.trials[trial.id] = trial.sequence;
  streak.most_steps =
      std::max(streak.most_steps, trial.sequence - attempt.from);
}

void NodeTable::OnProgress(const TrialState& trial, bool finished) {
  if (streaks_.empty() || !attempts_.contains(trial.id)) return;
  const Attempt& attempt = attempts_.at(trial.id);
  for (const std::string& node : attempt.failed_on) {
    FailureStreak* streak = Find(node);
    if (streak == nullptr || !streak->trials.contains(trial.id) ||
        (!finished && trial.sequence <= streak->trials.at(trial.id)))
      continue;
    if (std::ranges::count(attempt.nodes, node) > 0) {
      OnSuccess(node);
    } else if (!streak->passed_elsewhere) {
      streak->passed_elsewhere = {trial.id, attempt.nodes.front()};
    }
  }
  for (const std::string& node : attempt.nodes) {
    const FailureStreak* streak = Find(node);
    if (streak != nullptr && attempt.number > streak->after_attempt &&
        (finished || trial.sequence - attempt.from > streak->most_steps))
      OnSuccess(node);
  }
}

void NodeTable::OnSuccess(const std::string& node) {
  FailureStreak& streak = streaks_.at(node);
  streak.has_succeeded = true;
  if (streak.verdict == NodeJudged::Verdict::kCleared) streaks_.erase(node);
}

void NodeTable::OnVerdict(const NodeJudged& judged) {
  FailureStreak& streak = streaks_[judged.node];
  if (judged.verdict == NodeJudged::Verdict::kCleared) {
    if (streak.verdict == NodeJudged::Verdict::kSuspected)
      ++false_alarms_[judged.node];
    streaks_.erase(judged.node);
    return;
  }
  streak.verdict = judged.verdict;
  streak.reason = judged.reason;
  if (judged.verdict == NodeJudged::Verdict::kSetAside)
    streak.after_attempt = attempts_started_;
}

void NodeTable::Forget(TrialId trial, const std::string& node) {
  failures_[node].erase(trial);
  if (FailureStreak* streak = Find(node)) streak->trials.erase(trial);
}

void NodeTable::ForgetEverywhere(TrialId trial) {
  for (auto& [node, trials] : failures_) trials.erase(trial);
  for (auto& [node, streak] : streaks_) streak.trials.erase(trial);
}

// The user may mend the trials' code before the next run, and its success would
// then be held against the nodes on which it had failed.
void NodeTable::ForgetAllButVerdicts() {
  std::erase_if(streaks_, [](const auto& entry) {
    return entry.second.verdict != NodeJudged::Verdict::kSetAside;
  });
  failures_.clear();
  false_alarms_.clear();
  first_name_.clear();
  has_several_nodes_ = false;
}

void NodeTable::NoteName(const std::string& node) {
  if (first_name_.empty()) first_name_ = node;
  has_several_nodes_ |= node != first_name_;
}

FailureStreak* NodeTable::Find(const std::string& node) {
  const auto found = streaks_.find(node);
  return found == streaks_.end() ? nullptr : &found->second;
}

bool NodeTable::IsSetAside(const std::string& node) const {
  const auto found = streaks_.find(node);
  return found != streaks_.end() &&
         found->second.verdict == NodeJudged::Verdict::kSetAside;
}

std::map<TrialId, int64_t> NodeTable::FailuresOn(
    const std::string& node) const {
  const auto found = failures_.find(node);
  if (found == failures_.end()) return {};
  return found->second;
}

bool NodeTable::MaySucceed(const std::string& node) const {
  const int64_t after = streaks_.at(node).after_attempt;
  return std::ranges::any_of(attempts_, [&](const auto& entry) {
    return entry.second.number > after &&
           std::ranges::count(entry.second.nodes, node) > 0;
  });
}

// A streak passes its limit without a verdict only if no other node can check.
bool NodeTable::IsInDoubt(const FailureStreak& streak) const {
  return streak.verdict != NodeJudged::Verdict::kCleared ||
         (has_several_nodes_ && streak.length <= streak.limit);
}

bool NodeTable::IsInDoubt(TrialId trial) const {
  return std::ranges::any_of(streaks_, [&](const auto& entry) {
    return IsInDoubt(entry.second) && entry.second.trials.contains(trial);
  });
}

}  // namespace tune::internal
