#include "core/trial_table.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/overloaded.h"
#include "model/result.h"

namespace tune::internal {
namespace {

using Kind = Fact::Kind;

Fact& Tell(std::vector<Fact>& told, Kind kind, const TrialState& trial) {
  return told.emplace_back(Fact{kind, trial.id, trial.config});
}

PlacementGroup GroupIn(const Action& action) {
  return ReadPlacementGroup(Field(action.resources));
}

void Defer(TrialState& trial, const Action& action, int64_t sequence) {
  if (!trial.intent) trial.intent = DeferredActions{sequence};
  trial.intent->pause |= action.kind == Action::Kind::kPause;
  trial.intent->stop |= action.kind == Action::Kind::kStop;
  if (action.kind == Action::Kind::kClone) {
    trial.intent->config = std::make_shared<const Config>(action.config);
  }
  if (action.kind == Action::Kind::kResize)
    trial.intent->group = GroupIn(action);
}

}  // namespace

TrialStatus TrialState::status() const {
  if (end)
    return end == EndCause::kFailed ? TrialStatus::kError
                                    : TrialStatus::kTerminated;
  if (attempt_open) return TrialStatus::kRunning;
  return held ? TrialStatus::kPaused : TrialStatus::kPending;
}

TrialSummary TrialState::Summary() const {
  return {.id = id,
          .status = status(),
          .config = config,
          .iterations = iteration,
          .attempts = attempts,
          .objective = scored ? std::optional(scored->objective) : std::nullopt,
          .objective_sequence = scored ? scored->sequence : 0,
          .error = error};
}

void TrialTable::Apply(const Entry& entry, std::vector<Fact>& told) {
  const std::optional<TrialId> id = TrialOf(entry);
  if (!id) {
    stopped_ |= std::holds_alternative<ExperimentStopped>(entry);
    return;
  }
  const auto* created = std::get_if<TrialCreated>(&entry);
  if (created != nullptr ? *id != size() : *id < 0 || *id >= size()) {
    throw Error("an entry names trial " + std::to_string(*id) + " out of turn");
  }
  if (created != nullptr) {
    Create(*created);
    Tell(told, Kind::kTrialCreated, trials_.back());
  } else if (const auto* result = std::get_if<Result>(&entry)) {
    OnResult(trials_[*id], *result, told);
  } else {
    TrialState& trial = trials_[*id];
    const bool was_held = trial.held && !trial.end;
    Index(trial, false);
    Update(trial, entry, told);
    Index(trial, true);
    Repin(trial);
    if (trial.held && !trial.end && !was_held)
      Tell(told, Kind::kTrialPaused, trial);
  }
}

void TrialTable::Create(const TrialCreated& created) {
  TrialState& trial = trials_.emplace_back();
  trial.id = created.trial;
  trial.seed = created.seed;
  trial.config = created.config;
  trial.request = created.request;
  trial.ticket = next_ticket_++;
  trial.restore_points.emplace_back().config = created.config;
  Index(trial, true);
}

void TrialTable::Update(TrialState& trial, const Entry& entry,
                        std::vector<Fact>& told) {
  std::visit(
      Overloaded{[&](const AttemptStarted& started) {
                   OnAttemptStarted(trial, started);
                 },
                 [&](const Decided& decided) {
                   OnDecided(trial, decided);
                   Tell(told, Kind::kDecision, trial).action = decided.action;
                 },
                 [&](const CheckpointSaved& saved) {
                   OnCheckpoint(trial, saved, told);
                 },
                 [&](const CheckpointDropped& dropped) {
                   checkpoints_.Drop(dropped.id);
                   std::erase_if(trial.restore_points,
                                 [&](const RestorePoint& point) {
                                   return !Usable(point);
                                 });
                 },
                 [&](const AttemptEnded& ended) {
                   trial.attempt_open = false;
                   if (ended.exit != Exit::kFailed) return;
                   ++trial.failures;
                   ++trial.failures_in_a_row;
                 },
                 [&](const TrialEnded& ended) {
                   trial.end = ended.cause;
                   trial.error = ended.error;
                   trial.released = true;
                   Tell(told,
                        ended.cause == EndCause::kFailed ? Kind::kTrialFailed
                                                         : Kind::kTrialFinished,
                        trial);
                 },
                 [&](const TrialReopened& /*reopened*/) {
                   trial.end.reset();
                   trial.error.clear();
                   trial.failures = 0;
                   trial.failures_in_a_row = 0;
                   trial.ticket = next_ticket_++;
                   Tell(told, Kind::kTrialReopened, trial);
                 },
                 [](const auto& /*other*/) {}},
      entry);
}

void TrialTable::OnAttemptStarted(TrialState& trial,
                                  const AttemptStarted& started) {
  const RestorePoint& point = NewestRestorePoint(trial.id);
  trial.attempts = started.attempt;
  trial.attempt_open = true;
  trial.released = false;
  trial.config = point.config;
  trial.sequence = point.position.sequence;
  trial.iteration = point.position.iteration;
  trial.scored = point.scored;
}

void TrialTable::OnResult(TrialState& trial, const Result& result,
                          std::vector<Fact>& told) {
  ++results_;
  trial.sequence = result.sequence;
  trial.iteration = result.iteration;
  trial.last = result;
  trial.last.config = trial.config;
  if (result.objective) {
    trial.scored = {*result.objective, result.sequence};
    const double score = study_.Score(*result.objective);
    if (!std::isnan(score))
      top_score_ = std::max(score, top_score_.value_or(score));
  }
  if (result.sequence <= trial.told_sequence) return;
  trial.told_sequence = result.sequence;
  trial.failures_in_a_row = 0;
  Tell(told, Kind::kResult, trial).result = trial.last;
}

void TrialTable::OnDecided(TrialState& trial, const Decided& decided) {
  const Action& action = decided.action;
  any_resized_ |= action.kind == Action::Kind::kResize;
  if (decided.after_saving) {
    Defer(trial, action, *decided.after_saving);
  } else if (action.kind == Action::Kind::kPause) {
    trial.held = true;
  } else if (action.kind == Action::Kind::kResume) {
    trial.held = false;
    trial.ticket = next_ticket_++;
  } else if (action.kind == Action::Kind::kResize) {
    trial.resized = GroupIn(action);
    trial.released = true;
    if (trial.intent) trial.intent->group.reset();
  } else if (action.kind == Action::Kind::kClone) {
    Reconfigure(trial, std::make_shared<const Config>(action.config),
                decided.source);
    // The clone stands in for the checkpoint that decisions were waiting for.
    if (trial.intent) trial.held |= trial.intent->pause;
    if (trial.intent && trial.intent->group)
      trial.resized = trial.intent->group;
    trial.intent.reset();
  }
}

void TrialTable::OnCheckpoint(TrialState& trial, const CheckpointSaved& saved,
                              std::vector<Fact>& told) {
  const Checkpoint& checkpoint = saved.checkpoint;
  checkpoints_.Add(saved);
  trial.next_checkpoint = checkpoint.id.index + 1;
  trial.restore_points.push_back(
      {checkpoint.id, trial.config, checkpoint.position, trial.scored});
  Tell(told, Kind::kCheckpoint, trial).result = trial.last;
  if (!trial.intent || checkpoint.position.sequence < trial.intent->sequence)
    return;
  const DeferredActions intent = *trial.intent;
  trial.intent.reset();
  if (intent.config) Reconfigure(trial, intent.config, std::nullopt);
  if (intent.group) trial.resized = intent.group;
  trial.held = intent.pause;
  trial.released = intent.leaves();
}

void TrialTable::Reconfigure(TrialState& trial, ConfigPtr config,
                             std::optional<CheckpointId> source) {
  std::erase_if(trial.restore_points,
                [&](const RestorePoint& point) { return !Usable(point); });
  RestorePoint point = trial.restore_points.back();
  if (source) {
    const Checkpoint* checkpoint = checkpoints_.Find(*source);
    if (checkpoint == nullptr)
      throw Error("a clone names a checkpoint that is gone");
    point.checkpoint = source;
    point.position = checkpoint->position;
  }
  // The trial keeps its history, and all that follows is new to plug-ins.
  point.position.sequence = trial.told_sequence;
  point.scored = trial.scored;
  point.config = config;
  trial.restore_points.push_back(point);
  trial.config = std::move(config);
  trial.released = true;
}

bool TrialTable::Usable(const RestorePoint& point) const {
  return !point.checkpoint || checkpoints_.Find(*point.checkpoint) != nullptr;
}

const RestorePoint& TrialTable::NewestRestorePoint(TrialId id) const {
  const std::vector<RestorePoint>& points = trials_.at(id).restore_points;
  return *std::find_if(
      points.rbegin(), points.rend(),
      [&](const RestorePoint& point) { return Usable(point); });
}

void TrialTable::Repin(TrialState& trial) {
  std::optional<CheckpointId> needed;
  // A later run may go on with a trial that the end of this one stopped.
  if (!trial.end || trial.attempt_open || trial.end == EndCause::kCutShort ||
      trial.end == EndCause::kAborted)
    needed = NewestRestorePoint(trial.id).checkpoint;
  if (needed == trial.pinned) return;
  if (needed) checkpoints_.Pin(*needed);
  if (trial.pinned) checkpoints_.Unpin(*trial.pinned);
  trial.pinned = needed;
}

void TrialTable::Index(const TrialState& trial, bool present) {
  const TrialStatus status = trial.status();
  counts_[static_cast<size_t>(status)] += present ? 1 : -1;
  if (status == TrialStatus::kPending) {
    if (present) {
      queue_[trial.ticket] = trial.id;
    } else {
      queue_.erase(trial.ticket);
    }
  }
  if (trial.end && trial.scored && !std::isnan(trial.scored->objective)) {
    const std::pair key(-study_.Score(trial.scored->objective), trial.id);
    if (present) {
      ended_by_score_.insert(key);
    } else {
      ended_by_score_.erase(key);
    }
  }
}

std::optional<TrialId> TrialTable::BestEnded() const {
  if (ended_by_score_.empty()) return std::nullopt;
  return ended_by_score_.begin()->second;
}

}  // namespace tune::internal
