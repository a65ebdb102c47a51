#include "core/experiment_run.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/random.h"
#include "base/text.h"
#include "core/lost_work.h"

namespace tune::internal {
namespace {

// Whether the trial stands where the scheduler's verdict paused it, so that it
// must not win. One that has met the goal wins all the same.
bool IsSetAside(const TrialState& trial, const Rules& rules) {
  const bool is_pausing = trial.deferred && trial.deferred->pause &&
                          trial.deferred->sequence >= trial.sequence;
  const bool meets_goal = rules.goal && trial.scored &&
                          trial.violation.value_or(0) == 0 &&
                          rules.study.Score(trial.scored->objective) >=
                              rules.study.Score(*rules.goal);
  return (trial.paused || is_pausing) && trial.pause_is_verdict && !meets_goal;
}

}  // namespace

ExperimentRun::ExperimentRun(ExperimentId id, Rules rules, Plugins plugins,
                             const Ledger& ledger)
    : id_(id),
      rules_(std::move(rules)),
      journal_(rules_, std::move(plugins)),
      requests_(rules_, journal_, ledger),
      judge_(rules_, journal_, ledger, requests_, failed_start_) {}

void ExperimentRun::Replay(const Entry& entry) {
  journal_.Replay(entry);
  bequest_.Replay(entry);
}

void ExperimentRun::Announce(Announcement announcement) {
  std::visit([&](auto& entry) { journal_.Record(std::move(entry)); },
             announcement);
}

void ExperimentRun::Begin(double now, double elapsed_s, bool retry_failed) {
  now_ = now;
  origin_ = now - elapsed_s;
  // Those whose loss, if they go on, no earlier run has told of.
  std::vector<TrialId> untold;
  for (TrialId id = 0; id < trials().size(); ++id) {
    any_offered_save_ |= trials()[id].next_checkpoint > 0;
    if (trials()[id].attempt_open && Inherit(id)) continue;
    if (trials()[id].attempt_open || trials()[id].end) untold.push_back(id);
    if (trials()[id].attempt_open) {
      journal_.Record(AttemptEnded{id, trials()[id].attempts, Exit::kLost, "",
                                   "the head that ran it went away"});
    }
    if (trials()[id].last != nullptr) undecided_.insert(id);
    DropCheckpointsIfStopped(trials()[id]);
  }
  if (rules_.failure.max_failed_trials) failed_start_.TurnOff();
  if (retry_failed) judge_.ClearAll("--retry-failed was given");
  ReopenTrials(rules_, elapsed_s, retry_failed, journal_);
  for (const TrialId id : untold) RecordLostSteps(id, journal_);
  SettleBequest();
}

void ExperimentRun::SetTime(double now) {
  now_ = now;
  std::erase_if(retry_at_,
                [&](const auto& entry) { return entry.second <= now; });
  if (!rules_.group) return;
  for (auto& [id, attempt] : open_) attempt.relay->SetTime(now);
}

void ExperimentRun::End(TrialEnded ended, const std::string& failure_kind) {
  const TrialId id = ended.trial;
  if (ended.cause == EndCause::kFailed) {
    failed_start_.OnFailed(id, failure_kind, ended.error);
  } else {
    failed_start_.TurnOff();
  }
  journal_.Record(std::move(ended));
  DismissIfReleased(trials()[id]);
}

void ExperimentRun::DismissIfReleased(const TrialState& trial) {
  if (!trial.attempt_open || !trial.released) return;
  if (!std::exchange(open_.at(trial.id).dismissed, true)) Send(trial, Halt{});
}

void ExperimentRun::Act(const std::vector<Action>& actions,
                        std::optional<Waiting> waiting) try {
  for (const Action& action : actions) {
    if (action.kind == Action::Kind::kResize && !requests_.Admit(action))
      continue;
    if (!CarryOut(action, waiting, journal_)) continue;
    // The waiting trial learns from its answer.
    if (waiting && waiting->trial == action.trial) continue;
    const TrialState& trial = trials()[action.trial];
    DismissIfReleased(trial);
    if (trial.is_training()) Send(trial, SetAskAt{AskAtFor(trial)});
  }
} catch (const Error& error) {
  journal_.FailPlugins(error.what());
}

void ExperimentRun::WindDownIfPluginFailed() {
  if (journal_.plugin_error().empty()) return;
  WindDown({Outcome::kFailed, journal_.plugin_error()});
  // It must not train past a result on which nothing has decided.
  for (auto& [id, attempt] : open_) {
    if (attempt.undecided && std::exchange(attempt.is_left_running, false))
      Send(trials()[id], Halt{.save = true});
  }
}

void ExperimentRun::OnProposal(std::optional<TrialCreated> created) {
  proposal_asked_at_.reset();
  // Plans number configs, and know nothing of repeats.
  if (created) created->trial = trials().size();
  if (ending_ || ended_) return;
  if (created && created->added) return OnTrialAdded(std::move(*created));
  requests_.set_exhausted(!created);
  // The user may have lowered `num_samples` since it was asked for.
  if (!created || !MoreTrials()) return;
  failed_start_.OnCreated(created->trial);
  journal_.Record(std::move(*created));
}

void ExperimentRun::OnNodeLost(NodeId node) {
  std::vector<TrialId> lost;
  for (auto& [id, attempt] : open_) {
    if (std::ranges::count(attempt.Processes(), node, &Grant::node) > 0) {
      lost.push_back(id);
    } else if (std::ranges::count(attempt.reservation, node, &Grant::node) >
               0) {
      Send(trials()[id], Halt{.save = true});
    }
  }
  for (const TrialId id : lost) {
    if (open_.at(id).absence) {
      LoseAbsentProcesses(id, node);
    } else if (rules_.group) {
      open_.at(id).relay->OnNodeLost(node);
      HandleGroupEvents(id);
    } else {
      OnExit(trials()[id], {Exit::kLost, ""});
    }
  }
}

void ExperimentRun::OnNodeDraining(NodeId node) {
  for (const auto& [id, attempt] : open_) {
    if (attempt.relay &&
        std::ranges::count(attempt.relay->grants(), node, &Grant::node) > 0) {
      Send(trials()[id], Halt{.save = true});
    }
  }
}

void ExperimentRun::OnSuspension(std::optional<NodeId> node) {
  for (auto& [id, attempt] : open_) {
    attempt.blame.head_was_suspended |= !node;
    if (attempt.relay &&
        (!node || std::ranges::count(attempt.relay->grants(), *node,
                                     &Grant::node) > 0)) {
      attempt.relay->OnSuspension();
    }
  }
}

bool ExperimentRun::StopTrial(TrialId id) {
  if (ended_ || id < 0 || id >= trials().size() || trials()[id].end)
    return false;
  End({id, EndCause::kStoppedByUser});
  return true;
}

void ExperimentRun::PausePending() {
  for (const auto& [ticket, trial] : std::map(trials().queue()))
    journal_.Record(Decided{
        {.kind = Action::Kind::kPause, .trial = trial, .at_bound = true}});
}

TrialId ExperimentRun::Submit(const Config& config, const TrainerTask& task) {
  const TrialId fresh = trials().size();
  for (TrialId id = 0; id < fresh; ++id) {
    const TrialState& trial = trials()[id];
    if (trial.end || !trial.paused || *trial.config != config ||
        trial.task == nullptr || *trial.task != task)
      continue;
    journal_.Record(Decided{{Action::Kind::kResume, id}});
    return id;
  }
  const auto seed =
      static_cast<uint32_t>(DeriveSeed(rules_.study.seed, fresh) >> 33);
  journal_.Record(TrialCreated{.trial = fresh,
                               .seed = seed,
                               .config = std::make_shared<const Config>(config),
                               .task = task});
  return fresh;
}

void ExperimentRun::WindDown(Ending ending) {
  if (ending_ || ended_) return;
  if (ending.outcome == Outcome::kFailed && own_node_) LeaveRunning(*own_node_);
  ending_ = std::move(ending);
  // Those who asked to fail fast do not want to wait for checkpoints.
  const Halt halt{.save = ending_->cause != EndCause::kAborted};
  for (const auto& [id, attempt] : open_) {
    if (!attempt.dismissed && !attempt.is_left_running)
      Send(trials()[id], halt);
  }
}

bool ExperimentRun::WindDownPatiently(Ending ending, bool known_to_save) {
  std::vector<TrialId> awaited;
  for (const auto& [id, attempt] : open_) {
    if (!attempt.dismissed && !attempt.is_left_running) awaited.push_back(id);
  }
  if (is_ending() || awaited.empty() || !(known_to_save || any_offered_save_)) {
    WindDown(std::move(ending));
    return false;
  }
  ending_ = std::move(ending);
  for (const TrialId id : awaited)
    Send(trials()[id], Halt{.save = true, .patient = true});
  journal_.Record(NoticeOfWait(awaited, trials()));
  return true;
}

void ExperimentRun::GiveUp(const std::string& reason) {
  for (const auto& [id, attempt] : std::exchange(open_, {})) {
    if (attempt.is_left_running) continue;
    journal_.Record(AttemptEnded{id, trials()[id].attempts, Exit::kLost, "",
                                 reason, false, attempt.undecided});
    RecordLostSteps(id, journal_);
  }
}

bool ExperimentRun::MayStart() const {
  return !ending_ && !ended_ &&
         active() < rules_.max_concurrent_trials.value_or(active() + 1);
}

bool ExperimentRun::IsBackingOff(TrialId id) const {
  return retry_at_.contains(id);
}

bool ExperimentRun::DecideIfOwed(TrialId id) {
  if (undecided_.erase(id) == 0 || trials()[id].last == nullptr) return false;
  AskPlugins(trials()[id], std::nullopt);
  ApplyRules();
  return true;
}

void ExperimentRun::StartAttempt(TrialId id, PlacementGroup group,
                                 Reservation reservation,
                                 const std::string& node) {
  const TrialState& trial = trials()[id];
  const RestorePoint point = trials().NewestRestorePoint(id);
  AttemptStarted started{id, trial.attempts + 1, node, point.config,
                         point.position};
  if (rules_.group) started.other_nodes = judge_.NamesOf(reservation);
  std::erase(started.other_nodes, node);
  started.holding = HoldingOf(group, reservation);
  journal_.Record(std::move(started));
  Start start{.config = point.config,
              .seed = trial.seed,
              .grant = reservation.front(),
              .from = point.position,
              .restore = std::nullopt,
              .next_checkpoint = trial.next_checkpoint,
              .ask_at = AskAtFor(trial),
              .group = reservation};
  if (trial.task) start.task = *trial.task;
  if (trial.repeat) start.repeat = trial.repeat->index;
  if (trial.scored) start.best = trial.scored->best;
  if (point.checkpoint)
    start.restore = *trials().checkpoints().Find(*point.checkpoint);
  requests_.Hold(id, std::move(group));
  open_[id] = {.reservation = std::move(reservation),
               .restored = point.checkpoint,
               .first_checkpoint = trial.next_checkpoint,
               .watch = {.started_at = now_}};
  refusals_in_a_row_ = 0;
  ++attempts_started_;
  if (!rules_.group) return Send(trial, std::move(start));
  open_[id].relay = std::make_unique<GroupRelay>(
      rules_, AttemptId{id_, id, trial.attempts}, std::move(start), now_,
      journal_.outbox().commands);
}

void ExperimentRun::FailTrial(TrialId id, const std::string& error) {
  constexpr int kMostRefusals = 1000;
  End({id, EndCause::kFailed, error});
  if (++refusals_in_a_row_ < kMostRefusals) return;
  WindDown({Outcome::kFailed,
            fmt::format("{} trials in a row could not start; the last: {}",
                        kMostRefusals, error)});
}

bool ExperimentRun::OfferSlot() {
  if (proposal_asked_at_) return false;
  const auto tally = [&] {
    return std::pair(trials().queue().size(),
                     trials().Count(TrialStatus::kTerminated));
  };
  const auto before = tally();
  Act(journal_.AskScheduler(OccasionFor(nullptr)), std::nullopt);
  WindDownIfPluginFailed();
  if (ending_) {
    ApplyRules();
    return false;
  }
  if (tally() != before) return true;
  if (!PolicyLeavesSlot()) return false;
  if (auto repeat = trials().NextRepeat(MoreTrials());
      repeat && std::ssize(trials().queue()) < rules_.max_pending_trials) {
    journal_.Record(std::move(*repeat));
    return true;
  }
  if (MoreTrials() && failed_start_.holds_back()) {
    if (open_.empty() && trials().queue().empty())
      Finish({Outcome::kFailed, failed_start_.Explain()});
  } else if (MoreTrials() &&
             std::ssize(trials().queue()) < rules_.max_pending_trials) {
    journal_.outbox().distant_trial = failed_start_.NextDistantTrial();
    policy_.grants_new_trial = false;
    proposal_asked_at_ = now_;
    journal_.outbox().proposal_wanted = trials().configs();
  } else if (open_.empty() && trials().queue().empty() &&
             trials().held().empty()) {
    Finish({Outcome::kFinished, WhyNoMoreTrials(), EndCause::kLeftPaused});
  }
  return false;
}

bool ExperimentRun::ExpectsTrialSoon() const {
  constexpr double kQuickSearcherSeconds = 0.1;
  const std::optional<double> asked_at = policy_.open && !policy_.open->trial
                                             ? policy_.open->asked_at
                                             : proposal_asked_at_;
  return MayStart() && asked_at && now_ < *asked_at + kQuickSearcherSeconds;
}

void ExperimentRun::ApplyRules() {
  if (ended_) return;
  WindDownIfPluginFailed();
  ReviewNodes();
  if (auto ending = EndingNow()) WindDown(*ending);
  journal_.ApplyRetention(rules_.checkpoint);
  AskForAddedTrial();
  AskAboutWaitingTrial();
  if (ending_ && active() == left_running()) Finish(*ending_);
}

void ExperimentRun::Finish(const Ending& ending) {
  for (TrialId id = 0; ending.cause && id < trials().size(); ++id) {
    if (trials()[id].end) continue;
    if (ending.cause != EndCause::kLeftPaused &&
        IsSetAside(trials()[id], rules_)) {
      // `bound` tells it from one that the scheduler was done with.
      End({.trial = id,
           .cause = EndCause::kLeftPaused,
           .bound = ending.reason});
    } else {
      End({id, *ending.cause});
    }
  }
  journal_.ApplyRetention(rules_.checkpoint);
  TellOfUnusedAdditions();
  ended_ = RunEnded{ending.outcome, ending.reason};
  journal_.Record(*ended_);
}

void ExperimentRun::Send(const TrialState& trial, Command::What what) {
  if (const auto& absence = open_.at(trial.id).absence) {
    // Adoption makes the other commands anew.
    if (const auto* halt = std::get_if<Halt>(&what))
      absence->halts.push_back(*halt);
    return;
  }
  if (rules_.group) return open_.at(trial.id).relay->OnCommand(what);
  journal_.outbox().commands.push_back(
      {open_.at(trial.id).reservation.front().node,
       {id_, trial.id, trial.attempts},
       std::move(what)});
}

AskAt ExperimentRun::AskAtFor(const TrialState& trial, bool saves_now) {
  AskAt ask_at;
  if (trial.deferred && !saves_now) ask_at.sequence = trial.deferred->sequence;
  if (const auto left = StepsOfPatienceLeft(rules_.patience, trial.scored))
    ask_at.sequence =
        trial.sequence + std::min(*left, ask_at.sequence - trial.sequence);
  if (const auto horizon = journal_.HorizonOf(trial.id)) {
    if (horizon->value < INFINITY)
      ask_at.bounds.push_back({horizon->key, horizon->value});
  } else {
    ask_at.sequence = 0;
  }
  if (trial.held) ask_at.sequence = 0;
  AddPolicyHorizon(trial, ask_at);
  if (rules_.goal) {
    ask_at.bounds.push_back(
        {rules_.study.metric, *rules_.goal, rules_.study.mode == Mode::kMin});
  }
  return ask_at;
}

bool ExperimentRun::MoreTrials() const {
  return !requests_.exhausted() && !trials().OutOfPatience() &&
         trials().configs() < rules_.trial_count.value_or(INT64_MAX);
}

std::string ExperimentRun::WhyNoMoreTrials() const {
  if (requests_.exhausted()) return "space exhausted";
  if (!trials().OutOfPatience()) return "";
  return fmt::format(
      "{} has not improved in {}", rules_.study.metric,
      Count(*rules_.patience.trials, rules_.repeats ? "config" : "trial"));
}

Occasion ExperimentRun::OccasionFor(const Result* result) const {
  return {.result = result,
          .more_trials = MoreTrials(),
          .others_waiting =
              MoreTrials() || trials().queue().size() > retry_at_.size(),
          .allocations = &requests_};
}

std::optional<std::pair<NodeId, AttemptId>> ExperimentRun::Locate(
    TrialId id) const {
  const auto attempt = open_.find(id);
  if (attempt == open_.end()) return std::nullopt;
  const OpenAttempt& open = attempt->second;
  const int number = trials()[id].attempts;
  const int rank =
      open.relay ? number % static_cast<int>(open.relay->grants().size()) : 0;
  return std::pair(
      (open.relay ? open.relay->grants() : open.reservation)[rank].node,
      AttemptId{id_, id, number, rank});
}

Progress ExperimentRun::progress() const {
  Progress progress;
  progress.elapsed_s = Elapsed();
  if (rules_.trial_count)
    progress.planned = trials().PlannedFor(*rules_.trial_count);
  if (!MoreTrials()) progress.planned = trials().PlannedFor(0);
  progress.pending = trials().Count(TrialStatus::kPending);
  for (const auto& [id, attempt] : open_) {
    if (!trials()[id].end) progress.running.push_back(id);
  }
  progress.paused = trials().Count(TrialStatus::kPaused);
  progress.terminated = trials().Count(TrialStatus::kTerminated);
  progress.failed = trials().Count(TrialStatus::kError);
  progress.results = trials().results();
  return progress;
}

}  // namespace tune::internal
