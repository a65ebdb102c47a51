#include "simulator/lib/auditor.h"

#include "base/overloaded.h"

namespace tune::internal::sim {

void Auditor::Commit(const Entry& entry) {
  const std::optional<TrialId> id = TrialOf(entry);
  if (!id) return;
  if (std::holds_alternative<TrialCreated>(entry)) trials_.emplace_back();
  Audited& trial = trials_.at(*id);
  std::visit(
      Overloaded{
          [&](const AttemptStarted& started) { OnStart(trial, started); },
          [&](const Result& result) { OnResult(trial, result); },
          [&](const Decided& decided) {
            Require(!trial.ended, "nothing is decided for an ended trial");
            if (!decided.source) return;
            Require(Keeps(*decided.source), "a clone's checkpoint exists");
            trial.clone_starts.push_back(
                {std::ssize(trial.history), *decided.source,
                 checkpoints_.at(*decided.source), decided.action.config});
          },
          [&](const CheckpointSaved& saved) {
            Require(saved.checkpoint.id.index == trial.next_checkpoint++,
                    "checkpoints are numbered in turn");
            Require(
                saved.checkpoint.position.sequence == std::ssize(trial.history),
                "a checkpoint follows its result");
            checkpoints_[saved.checkpoint.id] = trial.mark;
          },
          [&](const CheckpointDropped& dropped) {
            checkpoints_.erase(dropped.id);
          },
          [&](const AttemptEnded& /*ended*/) {
            Require(std::exchange(trial.open, false), "an attempt ends once");
          },
          [&](const TrialEnded& /*ended*/) {
            Require(!std::exchange(trial.ended, true), "a trial ends once");
          },
          [&](const TrialReopened& /*reopened*/) { trial.ended = false; },
          [](const auto& /*other*/) {}},
      entry);
}

void Auditor::OnStart(Audited& trial, const AttemptStarted& started) const {
  const int64_t sequence = started.from.sequence;
  Require(!trial.ended && !std::exchange(trial.open, true),
          "only a waiting trial starts");
  Require(started.attempt == ++trial.attempt, "attempts are numbered in turn");
  Require(sequence <= std::ssize(trial.history), "a history has no gap");
  trial.history.resize(sequence);
  trial.marks.resize(sequence + 1);
  trial.config = started.config;
  trial.mark = trial.marks.back();
  std::erase_if(trial.clone_starts, [&](const CloneStart& clone) {
    return clone.sequence > sequence ||
           (clone.sequence == sequence && !Keeps(clone.source));
  });
  if (!trial.clone_starts.empty() &&
      trial.clone_starts.back().sequence == sequence) {
    trial.mark = trial.clone_starts.back().mark;
    Require(*started.config == trial.clone_starts.back().config,
            "a clone runs with the config decided");
  }
}

void Auditor::OnResult(Audited& trial, const Result& result) {
  Require(trial.open && result.attempt == trial.attempt,
          "results come from the open attempt");
  Require(result.sequence == std::ssize(trial.history) + 1,
          "a history has no gap and no double");
  Require(result.iteration == trial.mark.iteration + 1,
          "the iteration follows the restored one");
  trial.mark = {DigestAfter(trial.mark.digest, result.iteration, *trial.config),
                result.iteration};
  Require(Parse(result.metrics_json).at("digest") == trial.mark.digest,
          "the weights agree with the history");
  trial.marks.push_back(trial.mark);
  trial.history.push_back(result);
  trial.history.back().config = trial.config;
}

void Auditor::CheckTables(ExperimentId id, const TrialTable& trials,
                          const World::Disk& disk) const {
  int64_t pins = 0;
  int64_t pending = 0;
  for (TrialId trial = 0; trial < trials.size(); ++trial) {
    const TrialState& state = trials[trial];
    Require(state.sequence == std::ssize(trials_.at(trial).history),
            "the core knows where each history ends");
    pending += state.status() == TrialStatus::kPending ? 1 : 0;
    if (!state.pinned) continue;
    Require(!state.end || state.attempt_open || state.ended_with_run ||
                state.end == EndCause::kFailed,
            "a trial that has ended for good pins nothing");
    pins += Keeps(*state.pinned) ? 1 : 0;
    pins += state.pinned_for_clones && Keeps(*state.pinned_for_clones) ? 1 : 0;
  }
  Require(pins == trials.checkpoints().pins(), "each pin is some trial's");
  Require(pending == std::ssize(trials.queue()) &&
              pending == trials.Count(TrialStatus::kPending),
          "the queue holds the pending trials");
  for (const auto& [checkpoint, mark] : checkpoints_) {
    const auto stored = disk.find({id, checkpoint});
    Require(stored != disk.end() && stored->second.digest == mark.digest,
            "each recorded checkpoint is on the disk");
  }
}

}  // namespace tune::internal::sim
