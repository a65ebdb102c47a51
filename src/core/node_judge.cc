#include "core/node_judge.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "base/error.h"
#include "core/lost_work.h"
#include "core/reopen.h"

namespace tune::internal {
namespace {

// How long the judge waits for evidence that may never come: a node's next
// failure, or another node to check on.
constexpr double kEvidenceSeconds = 30;

bool IsUnderWay(const TrialState& trial) {
  return trial.status() == TrialStatus::kPending ||
         trial.status() == TrialStatus::kRunning;
}

std::string DescribeStreak(const FailureStreak& streak) {
  return fmt::format("{} attempts in a row failed there", streak.length);
}

}  // namespace

void NodeJudge::OnNodeJoined(NodeId id, const std::string& name) {
  ids_[name] = id;
  if (timings_.contains(name)) timings_[name].closed_until = 0;
}

void NodeJudge::Review(double now) {
  now_ = now;
  const auto& streaks = journal_.nodes().streaks();
  // A verdict may erase its own streak, but no other.
  for (auto next = streaks.begin(); next != streaks.end();)
    ReviewNode(std::string(next++->first));
  NodeSet closed;
  for (const auto& [node, streak] : streaks) {
    if (streak.verdict == NodeJudged::Verdict::kSuspected ||
        (streak.verdict == NodeJudged::Verdict::kSetAside &&
         now < timings_[node].closed_until))
      AddIdOf(node, closed);
  }
  requests_.set_closed_nodes(std::move(closed));
}

void NodeJudge::ReviewNode(const std::string& node) {
  using enum NodeJudged::Verdict;
  const FailureStreak& streak = StreakOf(node);
  const auto [found, is_new] = timings_.try_emplace(node);
  Timing& timing = found->second;
  if (std::exchange(timing.latest, streak.latest) != streak.latest) {
    timing.failed_at = now_;
    if (streak.verdict == kSetAside && !is_new && now_ >= timing.closed_until)
      Pause(timing);
  }
  if (streak.has_succeeded)
    return Judge(node, kCleared, "a trial has succeeded there");
  if (streak.verdict == kCleared) SuspectIfCheckable(node);
  if (streak.verdict == kSuspected) ReviewSuspect(node);
  if (journal_.nodes().IsSetAside(node)) ExcuseFailures(node);
}

void NodeJudge::SuspectIfCheckable(const std::string& node) {
  constexpr size_t kMostChecks = 3;
  constexpr int kMostConsidered = 16;
  const FailureStreak& streak = StreakOf(node);
  if (streak.length < streak.limit || ids_.size() < 2) return;
  std::vector<TrialId> checks;
  int considered = 0;
  for (auto failed = streak.trials.rbegin();
       failed != streak.trials.rend() && checks.size() < kMostChecks &&
       considered < kMostConsidered;
       ++failed, ++considered) {
    const TrialId trial = failed->first;
    if ((streak.passed_elsewhere || MayReopen(trial) ||
         IsUnderWay(journal_.trials()[trial])) &&
        FitsElsewhere(trial, node))
      checks.push_back(trial);
  }
  if (checks.empty()) return;
  Judge(node, NodeJudged::Verdict::kSuspected, DescribeStreak(streak));
  timings_[node].unchecked_since.reset();
  for (const TrialId trial : checks) {
    if (MayReopen(trial)) Reopen(trial, node);
  }
}

void NodeJudge::ReviewSuspect(const std::string& node) {
  using enum NodeJudged::Verdict;
  const FailureStreak& streak = StreakOf(node);
  Timing& timing = timings_[node];
  if (const auto& passed = streak.passed_elsewhere) {
    Judge(node, kSetAside,
          fmt::format("{}, and trial {} then got further on {}",
                      DescribeStreak(streak), passed->first, passed->second));
    return Pause(timing);
  }
  bool any_under_way = false;
  for (const auto& [id, sequence] : streak.trials) {
    const TrialState& trial = journal_.trials()[id];
    // The end of its attempt may yet show that it has finished.
    if (!IsUnderWay(trial) && !trial.attempt_open) continue;
    any_under_way = true;
    if (trial.attempt_open || FitsElsewhere(id, node))
      return timing.unchecked_since.reset();
  }
  if (!any_under_way)
    return Judge(node, kCleared, "its trials got no further on other nodes");
  if (!timing.unchecked_since) timing.unchecked_since = now_;
  if (now_ >= *timing.unchecked_since + kEvidenceSeconds)
    Judge(node, kCleared, "no other node is left to try its trials on");
}

void NodeJudge::ExcuseFailures(const std::string& node) {
  const int64_t allowed = rules_.failure.max_failures;
  for (const auto& [id, count] : journal_.nodes().FailuresOn(node)) {
    const TrialState& trial = journal_.trials()[id];
    // It can be reopened only once its processes are gone.
    if (trial.end && trial.attempt_open) continue;
    if (MayReopen(id) && (allowed < 0 || trial.failures - count <= allowed))
      Reopen(id, node);
    journal_.Record(FailuresExcused{id, node, count});
  }
}

void NodeJudge::Pause(Timing& timing) const {
  constexpr double kShortest = 60;
  constexpr double kLongest = 3600;
  timing.pause_s = std::clamp(2 * timing.pause_s, kShortest, kLongest);
  timing.closed_until = now_ + timing.pause_s;
}

void NodeJudge::Judge(const std::string& node, NodeJudged::Verdict verdict,
                      std::string reason) {
  const bool clears = verdict == NodeJudged::Verdict::kCleared;
  journal_.Record(NodeJudged{node, verdict, std::move(reason),
                             clears ? "" : StreakOf(node).error});
}

void NodeJudge::ClearAll(const std::string& reason) {
  for (const auto& [node, streak] : std::map(journal_.nodes().streaks())) {
    if (streak.verdict == NodeJudged::Verdict::kSetAside)
      Judge(node, NodeJudged::Verdict::kCleared, reason);
  }
}

// A Trainer's caller has been told of the failure already.
bool NodeJudge::MayReopen(TrialId trial) const {
  const TrialState& state = journal_.trials()[trial];
  return state.end == EndCause::kFailed && !state.attempt_open &&
         state.task == nullptr && !journal_.crashes().HasReachedLimit(trial);
}

void NodeJudge::Reopen(TrialId trial, const std::string& node) {
  failed_start_.OnReopened(trial);
  RetryFailedTrial({.trial = trial, .node = node}, journal_);
  RecordLostSteps(trial, journal_);
}

bool NodeJudge::FitsElsewhere(TrialId trial, const std::string& node) const {
  NodeSet avoided;
  AddIdOf(node, avoided);
  for (const auto& [other, streak] : journal_.nodes().streaks()) {
    if (streak.verdict != NodeJudged::Verdict::kCleared)
      AddIdOf(other, avoided);
  }
  try {
    return ledger_.FitsWhenIdle(requests_.BaseOf(trial), avoided);
  } catch (const InputError&) {
    return false;
  }
}

void NodeJudge::AddIdOf(const std::string& node, NodeSet& ids) const {
  if (const auto found = ids_.find(node); found != ids_.end())
    ids.insert(found->second);
}

NodeSet NodeJudge::AvoidedBy(TrialId trial, const PlacementGroup& group) const {
  NodeSet avoided = requests_.closed_nodes();
  const auto avoid_if_possible = [&](NodeSet more) {
    more.insert(avoided.begin(), avoided.end());
    if (more != avoided && ledger_.FitsWhenIdle(group, more))
      avoided = std::move(more);
  };
  const auto& streaks = journal_.nodes().streaks();
  if (std::ranges::any_of(streaks, [&](const auto& entry) {
        return entry.second.verdict == NodeJudged::Verdict::kSuspected &&
               entry.second.trials.contains(trial);
      })) {
    NodeSet judged;
    NodeSet failing;
    for (const auto& [node, streak] : streaks) {
      AddIdOf(node, streak.verdict == NodeJudged::Verdict::kCleared ? failing
                                                                    : judged);
    }
    avoid_if_possible(std::move(judged));
    avoid_if_possible(std::move(failing));
  }
  if (const auto node = journal_.crashes().OnlyNodeOf(trial);
      node && journal_.crashes().suspects().contains(trial)) {
    NodeSet crashed;
    AddIdOf(*node, crashed);
    avoid_if_possible(std::move(crashed));
  }
  return avoided;
}

int64_t NodeJudge::FailedInDoubt(bool more_trials) const {
  if (!rules_.failure.fail_fast && !rules_.failure.max_failed_trials) return 0;
  const NodeTable& nodes = journal_.nodes();
  std::set<TrialId> failed;
  for (const auto& [node, streak] : nodes.streaks()) {
    // A failure may have come since the last review.
    const auto timing = timings_.find(node);
    const bool is_recent = timing == timings_.end() ||
                           timing->second.latest != streak.latest ||
                           now_ < timing->second.failed_at + kEvidenceSeconds;
    const bool awaits_evidence =
        streak.verdict != NodeJudged::Verdict::kCleared ||
        (is_recent && (more_trials || nodes.MaySucceed(node)));
    if (!nodes.IsInDoubt(streak) || !awaits_evidence) continue;
    for (const auto& [trial, sequence] : streak.trials) {
      if (journal_.trials()[trial].end == EndCause::kFailed)
        failed.insert(trial);
    }
  }
  return std::ssize(failed);
}

Strings NodeJudge::NamesOf(const Reservation& reservation) const {
  Strings names;
  for (const Grant& grant : reservation) {
    const auto node = ledger_.nodes().find(grant.node);
    if (node != ledger_.nodes().end() &&
        std::ranges::count(names, node->second.name) == 0)
      names.push_back(node->second.name);
  }
  return names;
}

}  // namespace tune::internal
