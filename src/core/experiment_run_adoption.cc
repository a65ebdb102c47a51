// The part of ExperimentRun that leaves attempts running when its head goes,
// and adopts those that the last head left.
//
// An inherited attempt is open from the run's beginning, so the user and the
// plug-ins can decide on it as on any other. It gets no command until each of
// its workers has come back with a Recap, or is lost. A single process's worker
// then sends again all that was not acknowledged, and what the record has
// already is refused by its number.
#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <set>
#include <utility>
#include <variant>
#include <vector>

#include "base/text.h"
#include "core/experiment_run.h"

namespace tune::internal {
namespace {

Recap RecapOfLoss() { return {.exited = Exited{Exit::kLost, ""}}; }

}  // namespace

Reservation ExperimentRun::OpenAttempt::Processes() const {
  return relay ? relay->grants() : Reservation{reservation.front()};
}

Json ExperimentRun::HoldingOf(const PlacementGroup& group,
                              const Reservation& reservation) const {
  if (!outlives_head_) return nullptr;
  Holding holding{group, reservation};
  if (rules_.group) {
    holding.ranks =
        static_cast<int>(GroupRelay::RanksIn(rules_, reservation).size());
    holding.reporters = rules_.group->all_report ? holding.ranks : 1;
  }
  return holding.ToJson();
}

bool ExperimentRun::MayBeRunning(TrialId id) const {
  const auto found = bequest_.attempts.find(id);
  if (found == bequest_.attempts.end()) return false;
  Reservation processes = Holding::FromJson(found->second.holding).reservation;
  if (rules_.group) {
    processes = GroupRelay::RanksIn(rules_, processes);
  } else {
    processes.resize(1);
  }
  return std::ranges::any_of(processes, [&](const Grant& grant) {
    return bequest_.nodes.contains(grant.node);
  });
}

bool ExperimentRun::Inherit(TrialId id) {
  if (!MayAdopt(id)) return false;
  const TrialState& trial = trials()[id];
  const Bequest::Attempt& left = bequest_.attempts.at(id);
  Holding holding = Holding::FromJson(left.holding);
  const RestorePoint& point = trials().NewestRestorePoint(id);
  OpenAttempt& attempt = open_[id];
  attempt.reservation = holding.reservation;
  attempt.restored = point.checkpoint;
  attempt.first_checkpoint = trial.next_checkpoint;
  attempt.started = left.started;
  attempt.is_inherited = true;
  attempt.watch.started_at = now_;
  // Its start was not seen, and so cannot be timed.
  attempt.watch.reports = 2;
  if (rules_.group) {
    const Position at{
        trial.iteration, trial.sequence,
        trial.last ? trial.last->time_total_s : point.position.time_total_s};
    attempt.relay = std::make_unique<GroupRelay>(
        rules_, AttemptId{id_, id, trial.attempts}, attempt.reservation, at,
        now_, outbox().commands);
  }
  attempt.absence = std::make_unique<Absence>();
  attempt.absence->fits_rules =
      HoldingOf(holding.group, holding.reservation) == holding.ToJson();
  attempt.absence->recaps.resize(attempt.Processes().size());
  requests_.Hold(id, std::move(holding.group));
  return true;
}

void ExperimentRun::SettleBequest() {
  if (!outlives_head_) {
    const auto stranded = std::ranges::count_if(
        bequest_.attempts,
        [&](const auto& entry) { return MayBeRunning(entry.first); });
    if (stranded > 0) {
      journal_.Record(Notice{fmt::format(
          "the last run left {} to its workers, which only a run with the same "
          "cluster can adopt. Stop those workers if they still run",
          Count(stranded, "trial"))});
    }
  }
  std::set<NodeId> gone;
  for (const auto& [id, attempt] : open_) {
    for (const Grant& grant : attempt.reservation) {
      if (const auto node = bequest_.nodes.find(grant.node);
          node != bequest_.nodes.end()) {
        inherited_nodes_.insert(*node);
      } else {
        gone.insert(grant.node);
      }
    }
  }
  bequest_ = {};
  for (const NodeId node : gone) OnNodeLost(node);
}

Reservation ExperimentRun::GrantsOn(NodeId node) const {
  Reservation grants;
  const auto add = [&](const Reservation& reservation) {
    for (const Grant& grant : reservation) {
      if (grant.node == node) grants.push_back(grant);
    }
  };
  for (const auto& [id, attempt] : open_) add(attempt.reservation);
  for (const Reservation& reservation : freed_) add(reservation);
  return grants;
}

std::vector<AttemptId> ExperimentRun::Adopt(NodeId node,
                                            const std::vector<Recap>& recaps) {
  std::vector<AttemptId> adopted;
  if (ended_) return adopted;
  for (const TrialId id : AbsentTrials()) {
    const TrialState& trial = trials()[id];
    Absence& absence = *open_.at(id).absence;
    const Reservation processes = open_.at(id).Processes();
    for (int rank = 0; rank < std::ssize(processes); ++rank) {
      if (processes[rank].node != node || absence.recaps[rank]) continue;
      const AttemptId attempt{id_, id, trial.attempts, rank};
      const auto recap = std::ranges::find(recaps, attempt, &Recap::attempt);
      // A record that came back from a store may lack results that the worker
      // has let go of.
      const bool adopts =
          recap != recaps.end() && absence.fits_rules &&
          (trial.released || recap->acknowledged_sequence <= trial.sequence);
      absence.recaps[rank] = adopts ? *recap : RecapOfLoss();
      if (adopts) adopted.push_back(attempt);
    }
    ResumeIfAccountedFor(id);
  }
  return adopted;
}

std::vector<TrialId> ExperimentRun::AbsentTrials() const {
  std::vector<TrialId> absent;
  for (const auto& [id, attempt] : open_) {
    if (attempt.absence) absent.push_back(id);
  }
  return absent;
}

void ExperimentRun::LoseAbsentProcesses(TrialId id, NodeId node) {
  const Reservation processes = open_.at(id).Processes();
  for (size_t rank = 0; rank < processes.size(); ++rank) {
    if (processes[rank].node == node)
      open_.at(id).absence->recaps[rank] = RecapOfLoss();
  }
  ResumeIfAccountedFor(id);
}

void ExperimentRun::ResumeIfAccountedFor(TrialId id) {
  OpenAttempt& attempt = open_.at(id);
  std::vector<Recap> recaps;
  for (const std::optional<Recap>& recap : attempt.absence->recaps) {
    if (!recap) return;
    recaps.push_back(*recap);
  }
  const std::unique_ptr<Absence> absence = std::move(attempt.absence);
  const TrialState& trial = trials()[id];
  attempt.went_with_head = std::ranges::any_of(
      recaps, [](const Recap& recap) { return recap.attempt.number == 0; });
  if (attempt.went_with_head && !trial.released) {
    journal_.Record(Notice{
        fmt::format("trial {} cannot be adopted, so whatever it reported or "
                    "saved without a head is lost, beyond the steps on record",
                    id),
        id});
  }
  if (attempt.went_with_head && !attempt.relay)
    return OnExit(trial, {Exit::kLost, ""});
  if (!attempt.went_with_head) {
    journal_.Record(Notice{
        fmt::format("trial {} has outlived the last head, and is adopted", id),
        id, true});
  }

  // The last head's commands may have been lost with it.
  const std::optional<Reported> last_recorded =
      attempt.relay ? attempt.relay->Restore(recaps, trial.next_checkpoint)
                    : RestoreProcess(trial, recaps.front());
  for (const Halt& halt : absence->halts) Send(trial, halt);
  if (last_recorded) OnRecordedReport(trial, *last_recorded);
  DismissIfReleased(trial);
  if (attempt.relay) HandleGroupEvents(id);
  for (const Event& event : absence->events) OnEvent(event);
}

std::optional<Reported> ExperimentRun::RestoreProcess(const TrialState& trial,
                                                      const Recap& recap) {
  RenewAskAt(trial);
  if (recap.awaits_durable && recap.saved && !trial.released &&
      recap.saved->checkpoint.id.index < trial.next_checkpoint)
    Send(trial, Durable{recap.saved->checkpoint.id.index});
  std::optional<Reported> report =
      recap.IsAt(trial.sequence) ? recap.report : std::nullopt;
  if (report && recap.HasAnswerTo(trial.sequence)) report->waits = false;
  return report;
}

// The plug-ins' decisions were committed with the result, and are not made
// again.
void ExperimentRun::OnRecordedReport(const TrialState& trial,
                                     const Reported& report) {
  const Waiting waiting{trial.id, report.offer};
  OpenAttempt& attempt = open_.at(trial.id);
  attempt.last_offer = report.offer;
  any_offered_save_ |= waiting.can_save();
  if (report.last) {
    attempt.dismissed = true;
    attempt.ends_once_saved = report.last;
  } else if (report.waits && !WaitsForPolicy(trial, waiting)) {
    AnswerTrial(trial, waiting);
  }
}

void ExperimentRun::CloseOutlivingAttempt(const TrialState& trial) {
  const OpenAttempt& attempt = open_.at(trial.id);
  const Reservation processes = attempt.Processes();
  for (int rank = 0; rank < std::ssize(processes); ++rank) {
    outbox().commands.push_back({processes[rank].node,
                                 {id_, trial.id, trial.attempts, rank},
                                 Forget{}});
  }
  if (!attempt.is_inherited) return;
  // The run's beginning spared what it may have stored and not yet announced.
  outbox().deletions.push_back({trial.id, trial.next_checkpoint});
  // It met the bound of the last run, which this one has raised.
  if (trial.end == EndCause::kBound && !trial.still_at_bound &&
      trials().NewestRestorePoint(trial.id).position.sequence >= trial.sequence)
    journal_.Record(TrialReopened{trial.id});
}

int64_t ExperimentRun::LeaveRunning(NodeId own_node) {
  if (!outlives_head_ || is_ending()) return 0;
  for (auto& [id, attempt] : open_) {
    attempt.is_left_running =
        std::ranges::count(attempt.Processes(), own_node, &Grant::node) == 0;
  }
  return left_running();
}

int64_t ExperimentRun::left_running() const {
  if (!outlives_head_) return 0;
  return std::ranges::count_if(
      open_, [](const auto& entry) { return entry.second.is_left_running; });
}

}  // namespace tune::internal
