#include "core/journal.h"

#include <algorithm>

#include "base/error.h"

namespace tune::internal {

void Journal::Replay(const Entry& entry) {
  told_.clear();
  trials_.Apply(entry, told_);
  for (Fact& fact : told_) {
    CallUserCode("the scheduler", [&] { plugins_.scheduler->Observe(fact); });
    for (const auto& stopper : plugins_.stoppers) {
      CallUserCode("a stopper", [&] { stopper->Observe(fact); });
    }
    if (plugins_.searcher_observes)
      outbox_.searcher_facts.push_back(std::move(fact));
  }
}

void Journal::Record(Entry entry) {
  Replay(entry);
  if (const auto trial = TrialOf(entry)) outbox_.changed_trials.insert(*trial);
  outbox_.entries.push_back(std::move(entry));
}

std::vector<Action> Journal::AskScheduler(const Occasion& occasion) const {
  return CallUserCode("the scheduler",
                      [&] { return plugins_.scheduler->Decide(occasion); });
}

Stopper::Verdict Journal::AskStoppers(const Result& result) const {
  Stopper::Verdict verdict = Stopper::Verdict::kContinue;
  for (const auto& stopper : plugins_.stoppers) {
    verdict = std::max(verdict, CallUserCode("a stopper", [&] {
                         return stopper->Decide(result);
                       }));
  }
  return verdict;
}

std::optional<Horizon> Journal::HorizonOf(TrialId trial) const {
  if (!plugins_.stoppers.empty()) return std::nullopt;
  return CallUserCode("the scheduler",
                      [&] { return plugins_.scheduler->HorizonOf(trial); });
}

void Journal::DropCheckpoint(CheckpointId id) {
  Record(CheckpointDropped{id});
  outbox_.deletions.push_back(id);
}

void Journal::ApplyRetention(const CheckpointRules& rules) {
  CheckpointTable& checkpoints = trials_.checkpoints();
  for (const CheckpointId id : checkpoints.TakeSurplus(rules))
    DropCheckpoint(id);
  for (const CheckpointId id : trials_.TakeOverBudget()) DropCheckpoint(id);
}

}  // namespace tune::internal
