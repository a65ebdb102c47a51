#include "core/journal.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "model/ranking.h"
#include "model/ranking_settings.h"

namespace tune::internal {

template <typename F>
void Journal::CallPlugin(const char* name, F call) try {
  if (plugin_error_.empty()) CallUserCode(name, call);
} catch (const Error& error) {
  FailPlugins(error.what());
}

void Journal::FailPlugins(const std::string& error) {
  if (plugin_error_.empty()) plugin_error_ = error;
}

void Journal::TellScheduler(Fact& fact) {
  if (!trials_.IsScheduled(fact.trial)) return;
  const std::optional<double> objective = fact.result.objective;
  RankBreachLast(study_, fact.margins, fact.result);
  CallPlugin("the scheduler", [&] { plugins_.scheduler->Observe(fact); });
  fact.result.objective = objective;
}

void Journal::TellSearcher(Fact fact) {
  const TrialId trial = fact.trial;
  if (fact.kind == Fact::Kind::kTrialFailed && nodes_.IsInDoubt(trial)) {
    withheld_[trial] = std::move(fact);
  } else if (fact.kind != Fact::Kind::kTrialReopened ||
             withheld_.erase(trial) == 0) {
    trials_.TellSearcher(std::move(fact), outbox_.searcher_facts);
  }
}

void Journal::TellSearcherOfSettledFailures() {
  for (auto next = withheld_.begin(); next != withheld_.end();) {
    const auto failure = next++;
    if (nodes_.IsInDoubt(failure->first)) continue;
    trials_.TellSearcher(std::move(withheld_.extract(failure).mapped()),
                         outbox_.searcher_facts);
  }
}

void Journal::Replay(const Entry& entry) {
  if (const auto* started = std::get_if<RunStarted>(&entry))
    last_ranking_ = ChangeableRanking(started->settings);
  facts_.clear();
  trials_.Apply(entry, facts_);
  nodes_.Apply(entry, trials_);
  crashes_.Apply(entry, trials_);
  const auto* ended = std::get_if<TrialEnded>(&entry);
  for (Fact& fact : facts_) {
    if (ended != nullptr && (fact.kind == Fact::Kind::kTrialFinished ||
                             fact.kind == Fact::Kind::kTrialFailed))
      fact.ended_by = EndedByOf(ended->cause);
    TellScheduler(fact);
    for (const auto& stopper : plugins_.stoppers) {
      CallPlugin("a stopper", [&] { stopper->Observe(fact); });
    }
    if (plugins_.searcher_observes) TellSearcher(std::move(fact));
  }
  // Results are too many to look after each.
  if (!std::holds_alternative<Result>(entry)) TellSearcherOfSettledFailures();
}

void Journal::Record(Entry entry) {
  if (const auto* started = std::get_if<RunStarted>(&entry);
      started != nullptr &&
      ChangeableRanking(started->settings) != last_ranking_) {
    for (TrialId id = 0; id < trials_.size(); ++id)
      outbox_.changed_trials.insert(id);
  }
  Replay(entry);
  if (const auto trial = TrialOf(entry)) outbox_.changed_trials.insert(*trial);
  if (std::holds_alternative<TrialEnded>(entry) ||
      std::holds_alternative<TrialReopened>(entry)) {
    // The summary of each repeat holds the mean of all.
    for (const TrialId id : trials_.RepeatsOf(*TrialOf(entry)))
      outbox_.changed_trials.insert(id);
  }
  outbox_.entries.push_back(std::move(entry));
}

std::vector<Action> Journal::AskScheduler(const Occasion& occasion) {
  if (occasion.result != nullptr &&
      !trials_.IsScheduled(occasion.result->trial))
    return {};
  std::vector<Action> actions;
  CallPlugin("the scheduler",
             [&] { actions = plugins_.scheduler->Decide(occasion); });
  return actions;
}

Stopper::Verdict Journal::AskStoppers(const Result& result) {
  Stopper::Verdict verdict = Stopper::Verdict::kContinue;
  for (const auto& stopper : plugins_.stoppers) {
    CallPlugin("a stopper",
               [&] { verdict = std::max(verdict, stopper->Decide(result)); });
  }
  return verdict;
}

std::optional<Horizon> Journal::HorizonOf(TrialId trial) {
  std::optional<Horizon> horizon;
  if (!plugins_.stoppers.empty()) return horizon;
  if (!trials_.IsScheduled(trial)) return Horizon();
  CallPlugin("the scheduler",
             [&] { horizon = plugins_.scheduler->HorizonOf(trial); });
  return horizon;
}

void Journal::DropCheckpoint(CheckpointId id, const char* reason) {
  Record(CheckpointDropped{id, reason});
  outbox_.deletions.push_back(id);
}

void Journal::ApplyRetention(const CheckpointRules& rules) {
  const CheckpointTable& checkpoints = trials_.checkpoints();
  for (const CheckpointId id : trials_.TakeSurplus())
    DropCheckpoint(id, "a newer or better one is kept in its place");
  for (const CheckpointId id : trials_.TakeOverBudget())
    DropCheckpoint(id, "disk_budget was exceeded");
  if (rules.disk_budget && checkpoints.bytes() > *rules.disk_budget &&
      !std::exchange(warned_of_budget_, true)) {
    Record(Notice{fmt::format(
        "checkpoints take {} bytes, which is over the disk_budget of {}. All "
        "that are left belong to a winner, or to a trial that may go on",
        checkpoints.bytes(), *rules.disk_budget)});
  }
}

}  // namespace tune::internal
