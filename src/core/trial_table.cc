#include "core/trial_table.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/error.h"
#include "base/overloaded.h"
#include "model/result.h"

namespace tune::internal {
namespace {

using Kind = Fact::Kind;

Fact& Tell(std::vector<Fact>& facts, Kind kind, const TrialState& trial) {
  return facts.emplace_back(Fact{kind, trial.id, trial.config});
}

PlacementGroup GroupIn(const Action& action) {
  return ReadPlacementGroup(Field(action.resources));
}

// Null unless the result has every objective.
std::shared_ptr<const ScoredOnAll> ScoreOnAll(const Result& result,
                                              const Study& study) {
  ScoredOnAll scored{.sequence = result.sequence};
  for (size_t i = 0; i <= study.further_objectives.size(); ++i) {
    const auto loss = LossOf(result, study, i);
    if (!loss) return nullptr;
    scored.losses.push_back(*loss);
  }
  if (std::ranges::any_of(scored.losses,
                          [](double loss) { return std::isnan(loss); }))
    scored.losses.clear();
  return std::make_shared<const ScoredOnAll>(std::move(scored));
}

void Defer(TrialState& trial, const Action& action, int64_t sequence) {
  if (!trial.deferred) trial.deferred = DeferredActions{sequence};
  trial.deferred->pause |= action.kind == Action::Kind::kPause;
  if (action.kind == Action::Kind::kStop)
    trial.deferred->stop = StopCauseOf(action);
  if (action.kind == Action::Kind::kClone) {
    trial.deferred->config = std::make_shared<const Config>(action.config);
  }
  if (action.kind == Action::Kind::kResize)
    trial.deferred->group = GroupIn(action);
}

}  // namespace

TrialStatus TrialState::status() const {
  if (end)
    return end == EndCause::kFailed ? TrialStatus::kError
                                    : TrialStatus::kTerminated;
  if (attempt_open) return TrialStatus::kRunning;
  return paused || held ? TrialStatus::kPaused : TrialStatus::kPending;
}

TrialSummary TrialState::Summary() const {
  return {.id = id,
          .status = status(),
          .config = config,
          .iterations = iteration,
          .attempts = attempts,
          .objective = scored ? std::optional(scored->objective) : std::nullopt,
          .objective_sequence = scored ? scored->sequence : 0,
          .error = error,
          .end = end,
          .seed = seed,
          .violation = violation,
          .repeat = repeat};
}

void TrialTable::Apply(const Entry& entry, std::vector<Fact>& facts) {
  const std::optional<TrialId> id = TrialOf(entry);
  if (!id) {
    stopped_ |= std::holds_alternative<ExperimentStopped>(entry);
    if (const auto* started = std::get_if<RunStarted>(&entry);
        started != nullptr && !started->amended.empty())
      gains_.Restart();
    return;
  }
  const auto* created = std::get_if<TrialCreated>(&entry);
  if (created != nullptr ? *id != size() : *id < 0 || *id >= size()) {
    throw Error("an entry names trial " + std::to_string(*id) + " out of turn");
  }
  if (created != nullptr) {
    Create(*created);
    Tell(facts, Kind::kTrialCreated, trials_.back());
  } else if (const auto* result = std::get_if<Result>(&entry)) {
    OnResult(trials_[*id], *result, facts);
  } else {
    TrialState& trial = trials_[*id];
    const bool was_paused = trial.paused && !trial.end;
    const bool ends_or_reopens = std::holds_alternative<TrialEnded>(entry) ||
                                 std::holds_alternative<TrialReopened>(entry);
    Index(trial, false);
    if (ends_or_reopens) IndexRank(trial, false);
    Update(trial, entry, facts);
    Index(trial, true);
    if (ends_or_reopens) IndexRank(trial, true);
    budget_checked_ = false;
    Repin(trial);
    if (trial.paused && !trial.end && !was_paused)
      Tell(facts, Kind::kTrialPaused, trial);
  }
}

void TrialTable::Create(const TrialCreated& created) {
  TrialState& trial = trials_.emplace_back();
  trial.id = created.trial;
  trial.seed = created.seed;
  trial.config = created.config;
  trial.request = created.request;
  if (created.task)
    trial.task = std::make_shared<const TrainerTask>(*created.task);
  // Added trials go before all others, in their own order.
  trial.ticket = created.added ? std::numeric_limits<int64_t>::min() + added_++
                               : next_ticket_++;
  trial.restore_points.emplace_back().config = created.config;
  Index(trial, true);
  UpdateViolation(trial);
  if (!rules_.repeats) return;
  trial.repeat =
      Repeat{created.repeat > 0 ? created.repeat_of : trial.id, created.repeat};
  Repool(trial);
}

void TrialTable::Update(TrialState& trial, const Entry& entry,
                        std::vector<Fact>& facts) {
  std::visit(
      Overloaded{[&](const AttemptStarted& started) {
                   OnAttemptStarted(trial, started);
                 },
                 [&](const Decided& decided) {
                   OnDecided(trial, decided);
                   Tell(facts, Kind::kDecision, trial).action = decided.action;
                 },
                 [&](const CheckpointSaved& saved) {
                   OnCheckpoint(trial, saved, facts);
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
                   if (!ended.undecided) trial.last.reset();
                   if (ended.exit != Exit::kFailed || ended.excused) return;
                   ++trial.failures;
                   ++trial.failures_in_a_row;
                 },
                 [&](const TrialEnded& ended) {
                   OnEnded(trial, ended);
                   KeepLastStep(trial);
                   Tell(facts,
                        ended.cause == EndCause::kFailed ? Kind::kTrialFailed
                                                         : Kind::kTrialFinished,
                        trial)
                       .interrupted = ended.cause == EndCause::kStoppedByUser ||
                                      trial.ended_with_run;
                 },
                 [&](const PausedByUser& /*paused*/) { trial.held = true; },
                 [&](const ResumedByUser& /*resumed*/) {
                   if (std::exchange(trial.held, false)) return;
                   trial.paused = false;
                   Tell(facts, Kind::kDecision, trial).action = {
                       Action::Kind::kResume, trial.id};
                 },
                 [&](const FailuresExcused& excused) {
                   trial.failures -= std::min(trial.failures, excused.count);
                   trial.failures_in_a_row = 0;
                 },
                 [&](const TrialReopened& reopened) {
                   trial.end.reset();
                   trial.ended_with_run = false;
                   trial.error.clear();
                   trial.failures_in_a_row = 0;
                   if (reopened.node.empty()) {
                     trial.failures = 0;
                     trial.ticket = next_ticket_++;
                   } else {
                     gains_.Excuse(trial.id);
                   }
                   Tell(facts, Kind::kTrialReopened, trial);
                 },
                 [](const auto& /*other*/) {}},
      entry);
}

void TrialTable::OnAttemptStarted(TrialState& trial,
                                  const AttemptStarted& started) {
  const RestorePoint& point = NewestRestorePoint(trial.id);
  trial.attempts = started.attempt;
  trial.attempt_open = true;
  trial.last.reset();
  trial.released = false;
  trial.config = point.config;
  trial.sequence = point.position.sequence;
  trial.iteration = point.position.iteration;
  trial.scored = point.scored;
  trial.outcomes = point.outcomes;
  UpdateViolation(trial);
}

void TrialTable::OnResult(TrialState& trial, const Result& result,
                          std::vector<Fact>& facts) {
  ++results_;
  trial.sequence = result.sequence;
  trial.iteration = result.iteration;
  if (trial.last == nullptr) trial.last = std::make_unique<Result>();
  *trial.last = result;
  trial.last->config = trial.config;
  rules_.scoring.Add(rules_.study, result, trial.scored, trial.outcomes);
  UpdateViolation(trial);
  if (result.objective && rules_.checkpoint.disk_budget &&
      !rules_.study.further_objectives.empty()) {
    if (auto on_all = ScoreOnAll(result, rules_.study))
      trial.scored->on_all = std::move(on_all);
  }
  if (trial.scored && !trial.repeat && trial.violation.value_or(0) == 0) {
    const double score = rules_.study.Score(trial.scored->objective);
    if (!std::isnan(score))
      top_score_ = std::max(score, top_score_.value_or(score));
  }
  if (result.sequence <= trial.observed_sequence) return;
  trial.observed_sequence = result.sequence;
  trial.failures_in_a_row = 0;
  TellOfLast(Kind::kResult, trial, facts);
}

void TrialTable::TellOfLast(Kind kind, const TrialState& trial,
                            std::vector<Fact>& facts) const {
  Fact& fact = Tell(facts, kind, trial);
  fact.result = LastForPlugins(trial.id);
  fact.margins = MarginsOf(trial);
}

Margins TrialTable::MarginsOf(const TrialState& trial) const {
  return rules_.scoring.MarginsOf(
      trial.scored ? trial.scored->outcomes : nullptr, trial.outcomes);
}

void TrialTable::UpdateViolation(TrialState& trial) const {
  if (!rules_.scoring.constraints.empty())
    trial.violation = ViolationOf(MarginsOf(trial));
}

Result TrialTable::LastForPlugins(TrialId id) const {
  const TrialState& trial = trials_[id];
  Result result = *trial.last;
  if (result.objective) result.objective = trial.scored->objective;
  result.done |= StepsOfPatienceLeft(rules_.patience, trial.scored) == 0;
  return result;
}

bool TrialTable::OutOfPatience() const {
  return rules_.patience.trials &&
         gains_.trials_without_gain() >= *rules_.patience.trials;
}

bool TrialTable::IsAtBest(TrialId id) const {
  const TrialState& trial = trials_[id];
  return rules_.scoring.counts_best && trial.scored && trial.scored->best &&
         trial.scored->IsBy(trial.sequence);
}

void TrialTable::OnEnded(TrialState& trial, const TrialEnded& ended) const {
  trial.end = ended.cause;
  trial.ended_with_run =
      ended.cause == EndCause::kCutShort || ended.cause == EndCause::kAborted ||
      (ended.cause == EndCause::kLeftPaused && !ended.bound.empty());
  trial.held = false;
  trial.error = ended.error;
  trial.metric_missing = ended.metric_missing;
  trial.released = true;
  trial.still_at_bound =
      ended.cause == EndCause::kBound && trial.last != nullptr &&
      std::ranges::any_of(rules_.stop, [&](const Bound& bound) {
        // A bound on a key that results do not store cannot be shown lifted.
        return bound.key.ends_with("_since_restore") ||
               bound.MetBy(NumberOf(*trial.last, bound.key, rules_.study));
      });
}

void TrialTable::OnDecided(TrialState& trial, const Decided& decided) {
  const Action& action = decided.action;
  if (!trial.attempt_open) trial.last.reset();
  any_resized_ |= action.kind == Action::Kind::kResize;
  // The result at which a stopper ends the experiment must be able to win.
  if (action.kind == Action::Kind::kPause)
    trial.pause_is_verdict = !action.at_bound && !stopped_;
  if (decided.after_saving) {
    Defer(trial, action, *decided.after_saving);
  } else if (action.kind == Action::Kind::kPause) {
    trial.paused = true;
  } else if (action.kind == Action::Kind::kResume) {
    trial.paused = false;
    if (trial.deferred) trial.deferred->pause = false;
    trial.ticket = next_ticket_++;
  } else if (action.kind == Action::Kind::kResize) {
    trial.resized = GroupIn(action);
    trial.released = true;
    if (trial.deferred) trial.deferred->group.reset();
  } else if (action.kind == Action::Kind::kClone) {
    Reconfigure(trial, std::make_shared<const Config>(action.config),
                decided.source);
    // The clone stands in for the checkpoint that decisions were waiting for.
    if (trial.deferred) trial.paused |= trial.deferred->pause;
    if (trial.deferred && trial.deferred->group)
      trial.resized = trial.deferred->group;
    trial.deferred.reset();
  }
}

void TrialTable::OnCheckpoint(TrialState& trial, const CheckpointSaved& saved,
                              std::vector<Fact>& facts) {
  const Checkpoint& checkpoint = saved.checkpoint;
  checkpoints_.Add(saved);
  trial.next_checkpoint = checkpoint.id.index + 1;
  trial.restore_points.push_back({checkpoint.id, trial.config,
                                  checkpoint.position, trial.scored,
                                  trial.outcomes});
  if (saved.automatic) return;
  if (trial.last) TellOfLast(Kind::kCheckpoint, trial, facts);
  if (!trial.deferred ||
      checkpoint.position.sequence < trial.deferred->sequence)
    return;
  const DeferredActions deferred = *trial.deferred;
  trial.deferred.reset();
  if (deferred.config) Reconfigure(trial, deferred.config, std::nullopt);
  if (deferred.group) trial.resized = deferred.group;
  trial.paused = deferred.pause;
  trial.released = deferred.leaves();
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
  point.position.sequence = trial.observed_sequence;
  point.scored = trial.scored;
  point.outcomes = trial.outcomes;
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

std::optional<CheckpointId> TrialTable::NewestRegularCheckpoint(
    TrialId id) const {
  const std::vector<RestorePoint>& points = trials_.at(id).restore_points;
  return std::find_if(points.rbegin(), points.rend(),
                      [&](const RestorePoint& point) {
                        return Usable(point) &&
                               !(point.checkpoint &&
                                 checkpoints_.IsAutomatic(*point.checkpoint));
                      })
      ->checkpoint;
}

// An automatic checkpoint of a trial's last step has stood in for the one that
// it would have saved at its end.
void TrialTable::KeepLastStep(const TrialState& trial) {
  const RestorePoint& point = NewestRestorePoint(trial.id);
  if (trial.end != EndCause::kCompleted || !rules_.checkpoint.at_end ||
      !point.checkpoint || !checkpoints_.IsAutomatic(*point.checkpoint))
    return;
  if (point.position.sequence == trial.sequence ||
      (trial.scored && trial.scored->IsBy(point.position.sequence)))
    checkpoints_.MakeRegular(*point.checkpoint);
}

void TrialTable::Repin(TrialState& trial) {
  std::optional<CheckpointId> needed;
  // A later run may go on with a trial that the end of this one stopped, and
  // --retry-failed with one that failed.
  if (!trial.end || trial.attempt_open || trial.ended_with_run ||
      (trial.end == EndCause::kFailed && !trial.metric_missing))
    needed = NewestRestorePoint(trial.id).checkpoint;
  const auto move_pin = [&](std::optional<CheckpointId>& pin,
                            std::optional<CheckpointId> to) {
    if (to == pin) return;
    if (to) checkpoints_.Pin(*to);
    if (pin) checkpoints_.Unpin(*pin);
    pin = to;
  };
  move_pin(trial.pinned_for_clones, needed && checkpoints_.IsAutomatic(*needed)
                                        ? NewestRegularCheckpoint(trial.id)
                                        : std::nullopt);
  move_pin(trial.pinned, needed);
}

void TrialTable::Index(const TrialState& trial, bool present) {
  const TrialStatus status = trial.status();
  counts_[static_cast<size_t>(status)] += present ? 1 : -1;
  if (trial.paused && !trial.end && present) paused_.insert(trial.id);
  if (trial.paused && !present) paused_.erase(trial.id);
  if (trial.held && present) held_.insert(trial.id);
  if (trial.held && !present) held_.erase(trial.id);
  if (status == TrialStatus::kPending) {
    if (present) {
      queue_[trial.ticket] = trial.id;
    } else {
      queue_.erase(trial.ticket);
    }
  }
}

void TrialTable::IndexRank(const TrialState& trial, bool present) {
  if (trial.repeat && present) Repool(trial);
  if (trial.repeat || !trial.end) return;
  const RankKey key = RankKey::Of(rules_.study, trial.Summary());
  if (!present) return leaderboard_.Remove(key);
  // One that the experiment's end stopped has not had its chance.
  if (!trial.ended_with_run) gains_.OnEnded(key);
  if (!trial.scored) return;
  const auto& on_all = trial.scored->on_all;
  leaderboard_.Add(key, on_all ? on_all->losses : Losses());
}

// A crash may yet take a trial back to the best as of its restore point.
bool TrialTable::HoldsBest(const Checkpoint& checkpoint) const {
  const TrialId id = checkpoint.id.trial;
  const auto is_by = [&](const std::optional<Scored>& scored) {
    return scored && scored->IsBy(checkpoint.position.sequence);
  };
  return is_by(trials_[id].scored) ||
         (rules_.scoring.counts_best && is_by(NewestRestorePoint(id).scored));
}

std::vector<CheckpointId> TrialTable::TakeSurplus() {
  std::vector<CheckpointId> surplus =
      checkpoints_.TakeSurplus(rules_.checkpoint);
  std::erase_if(surplus, [&](CheckpointId id) {
    return rules_.scoring.counts_best && HoldsBest(*checkpoints_.Find(id));
  });
  return surplus;
}

std::vector<CheckpointId> TrialTable::TakeOverBudget() {
  const CheckpointRules& rules = rules_.checkpoint;
  if (!rules.disk_budget || checkpoints_.bytes() <= *rules.disk_budget ||
      std::exchange(budget_checked_, true))
    return {};
  std::set<TrialId> winners;
  for (const TrialId winner : leaderboard_.Winners()) {
    for (const TrialId id : RepeatsOf(winner)) winners.insert(id);
  }
  std::set<CheckpointId> of_winners;
  for (const TrialId winner : winners)
    checkpoints_.AddNewestAndBest(winner, rules, of_winners);
  const auto spared = [&](const Checkpoint& checkpoint) {
    const TrialState& trial = trials_[checkpoint.id.trial];
    const bool contends =
        !trial.end ||
        (trial.repeat && repeats_.Contends(repeats_[trial.repeat->first]));
    // An unfinished trial or config may yet win by the result that it is ranked
    // by now.
    return of_winners.contains(checkpoint.id) ||
           ((contends || winners.contains(trial.id)) && HoldsBest(checkpoint));
  };
  return checkpoints_.PickVictims(*rules.disk_budget, spared);
}

}  // namespace tune::internal
