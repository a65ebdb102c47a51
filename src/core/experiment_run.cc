#include "core/experiment_run.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/overloaded.h"
#include "base/random.h"
#include "core/lost_work.h"
#include "model/result.h"

namespace tune::internal {
namespace {

constexpr const char* kCannotSave =
    "the scheduler must pause or restart this trial, but it saved no "
    "checkpoint: override "
    "SaveCheckpoint and LoadCheckpoint, or report with a save function or a "
    "folder";

// The first retry comes at once; while none gets further, each waits longer.
double BackOffSeconds(int failures_in_a_row) {
  if (failures_in_a_row < 2) return 0;
  return std::min(60.0, 0.25 * std::exp2(failures_in_a_row - 2));
}

}  // namespace

ExperimentRun::ExperimentRun(ExperimentId id, Rules rules, Plugins plugins,
                             const Ledger& ledger)
    : id_(id),
      rules_(std::move(rules)),
      journal_(rules_, std::move(plugins)),
      requests_(rules_, journal_, ledger) {}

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
    if (trials()[id].attempt_open || trials()[id].end) untold.push_back(id);
    any_offered_save_ |= trials()[id].next_checkpoint > 0;
    if (trials()[id].attempt_open) {
      journal_.Record(AttemptEnded{id, trials()[id].attempts, Exit::kLost, "",
                                   "the head that ran it went away"});
    }
    if (trials()[id].last != nullptr) undecided_.insert(id);
  }
  if (rules_.failure.max_failed_trials) failed_start_.TurnOff();
  ReopenTrials(rules_, elapsed_s, retry_failed, journal_);
  for (const TrialId id : untold) RecordLostSteps(id, journal_);
}

void ExperimentRun::SetTime(double now) {
  now_ = now;
  std::erase_if(retry_at_,
                [&](const auto& entry) { return entry.second <= now; });
  if (!rules_.group) return;
  for (auto& [id, attempt] : open_) attempt.relay->SetTime(now);
}

void ExperimentRun::OnEvent(const Event& event) {
  if (!open_.contains(event.attempt.trial)) return;
  const TrialState& trial = trials()[event.attempt.trial];
  if (event.attempt.number != trial.attempts) return;
  if (!rules_.group) return Handle(trial, event.what);
  open_.at(trial.id).relay->OnEvent(event.attempt.rank, event.what);
  HandleGroupEvents(trial.id);
}

void ExperimentRun::HandleGroupEvents(TrialId id) {
  while (open_.contains(id)) {
    const auto what = open_.at(id).relay->TakeEvent();
    if (!what) return;
    Handle(trials()[id], *what);
  }
}

void ExperimentRun::Handle(const TrialState& trial, const Event::What& what) {
  std::visit(
      Overloaded{[&](const ProcessStarted& started) {
                   if (!std::exchange(open_.at(trial.id).started, true))
                     journal_.Record(started);
                 },
                 [&](const Reported& report) { OnReport(trial, report); },
                 [&](const Saved& saved) { OnSaved(trial, saved); },
                 [&](const TrialWarning& warning) {
                   if (warned_of_.insert(warning.kind).second)
                     journal_.Record(NoticeOf(warning, trial.id));
                 },
                 [&](const Exited& exited) { OnExit(trial, exited); },
                 [](const auto& /*between_ranks*/) {}},
      what);
}

void ExperimentRun::OnReport(const TrialState& trial, const Reported& report) {
  if (trial.released || report.result.sequence != trial.sequence + 1) return;
  const bool is_new = report.result.sequence > trial.observed_sequence;
  journal_.Record(report.result);
  any_offered_save_ |= Waiting{trial.id, report.offer}.can_save();
  failed_start_.TurnOff();
  OpenAttempt& attempt = open_.at(trial.id);
  if (!trial.scored && !rules_.study.metric.empty()) {
    constexpr size_t kMostNames = 50;
    const Metrics metrics = report.result.metrics();
    for (const auto& [name, value] : Flatten(metrics)) {
      if (attempt.names.size() < kMostNames) attempt.names.insert(name);
    }
  }
  if (report.last) {
    attempt.dismissed = true;
    attempt.ends_once_saved = report.last;
    if (is_new && journal_.AskStoppers(*trial.last) ==
                      Stopper::Verdict::kStopExperiment) {
      journal_.Record(ExperimentStopped{});
    }
    if (!report.saves) Complete(trial, *report.last);
  } else if (report.waits) {
    const Waiting waiting{trial.id, report.offer};
    if (is_new) AskPlugins(trial, waiting);
    attempt.undecided = !journal_.plugin_error().empty();
    // Before the answer, so that the trial saves at this very report.
    WindDownIfPluginFailed();
    AnswerTrial(trial, waiting);
  }
}

void ExperimentRun::AskPlugins(const TrialState& trial,
                               std::optional<Waiting> waiting) {
  const Stopper::Verdict verdict = journal_.AskStoppers(*trial.last);
  if (verdict == Stopper::Verdict::kStopExperiment)
    journal_.Record(ExperimentStopped{});
  // Halted before its answer, the trial that meets the goal saves right there.
  if (auto ending = EndingByRules(rules_, trials(), Elapsed()))
    WindDown(*ending);
  if (verdict != Stopper::Verdict::kStopTrial) {
    const auto actions = journal_.AskScheduler(OccasionFor(trial.last.get()));
    if (waiting && waiting->offer == SaveOffer::kNever &&
        std::ranges::count(actions, Action::Kind::kCheckpoint, &Action::kind) >
            0) {
      WarnOfLateSave(trial.id);
    }
    Act(actions, waiting);
    return;
  }
  if (rules_.checkpoint.at_end)
    Act({{Action::Kind::kCheckpoint, trial.id}}, waiting);
  Act({{.kind = Action::Kind::kStop, .trial = trial.id, .at_bound = true}},
      waiting);
}

void ExperimentRun::AnswerTrial(const TrialState& trial, Waiting waiting) {
  Answer answer;
  if (trial.is_training() && trial.deferred &&
      trial.deferred->sequence <= trial.sequence) {
    const DeferredActions deferred = *trial.deferred;
    if (waiting.can_save()) {
      answer.save = true;
      answer.leave = deferred.leaves();
    } else if (deferred.stop) {
      journal_.Record(TrialEnded{trial.id, *deferred.stop, ""});
    } else if (waiting.offer == SaveOffer::kNever && deferred.restarts()) {
      journal_.Record(TrialEnded{trial.id, EndCause::kFailed, kCannotSave});
    } else if (trial.next_checkpoint == 0) {
      WarnOfLateSave(trial.id);
    }
  }
  answer.leave |= trial.released;
  open_.at(trial.id).dismissed |= answer.leave;
  if (!answer.leave) answer.ask_at = AskAtFor(trial);
  // The save that this answer brings about is the one that was waited for.
  if (answer.save && journal_.HorizonOf(trial.id))
    answer.ask_at.sequence = AskAt().sequence;
  Send(trial, std::move(answer));
}

void ExperimentRun::WarnOfLateSave(TrialId id) {
  if (std::exchange(warned_of_late_save_, true)) return;
  journal_.Record(Notice{fmt::format("the scheduler needs a checkpoint of "
                                     "trial {}, which has offered none so "
                                     "far; trials run on until they offer one",
                                     id),
                         id});
}

void ExperimentRun::OnSaved(const TrialState& trial, const Saved& saved) {
  const Checkpoint& checkpoint = saved.checkpoint;
  // A worker that reconnects may say it again.
  if (checkpoint.id.index < trial.next_checkpoint) return;
  if (trial.released || trial.last == nullptr ||
      checkpoint.position.sequence != trial.sequence) {
    journal_.outbox().deletions.push_back(checkpoint.id);
    return;
  }
  const bool is_awaited =
      trial.deferred && trial.deferred->sequence <= trial.sequence;
  const std::optional<EndCause> stop =
      is_awaited ? trial.deferred->stop : std::nullopt;
  const std::string& key = rules_.checkpoint.score;
  journal_.Record(CheckpointSaved{
      checkpoint,
      key.empty() ? std::nullopt : NumberOf(*trial.last, key, rules_.study),
      saved.occasion == Saved::Occasion::kAutomatic && !is_awaited});
  if (const auto cause = open_.at(trial.id).ends_once_saved) {
    Complete(trial, *cause);
  } else if (stop) {
    End({trial.id, *stop});
  }
  DismissIfReleased(trial);
  if (!open_.at(trial.id).dismissed &&
      saved.occasion != Saved::Occasion::kFinal)
    Send(trial, Durable{});
}

void ExperimentRun::OnExit(const TrialState& trial, Exited exited) {
  if (trial.released)
    exited = {
        trial.end == EndCause::kCompleted ? Exit::kCompleted : Exit::kLeft, ""};
  // What ends the run, such as a signal or a full disk, may hit its trials too.
  if (exited.exit == Exit::kFailed && ending_ &&
      ending_->outcome != Outcome::kFinished) {
    journal_.Record(Notice{
        fmt::format(
            "trial {} failed as the run was ending, which spends no retry: {}",
            trial.id, exited.error),
        trial.id});
    exited = {Exit::kLost, ""};
  }
  CountNodeLoss(trial, exited.exit);
  open_.at(trial.id).dismissed = true;
  if (exited.exit == Exit::kCompleted && !trial.released)
    Complete(trial, EndCause::kCompleted);
  const std::optional<CheckpointId> restored = open_.at(trial.id).restored;
  const bool retries = exited.exit == Exit::kFailed && MayRetry(trial, exited);
  journal_.Record(
      AttemptEnded{trial.id, trial.attempts, exited.exit, exited.error,
                   exited.error.empty() ? ExplainExit(trial, exited.exit) : "",
                   retries, open_.at(trial.id).undecided});
  freed_.push_back(std::move(open_.extract(trial.id).mapped().reservation));
  requests_.Release(trial.id);

  if (retries) {
    if (const double wait = BackOffSeconds(trial.failures_in_a_row); wait > 0)
      retry_at_[trial.id] = now_ + wait;
  } else if (exited.exit == Exit::kFailed) {
    End({trial.id, EndCause::kFailed, exited.error}, exited.failure_kind);
  }
  if (exited.exit == Exit::kFatal) WindDown({Outcome::kFailed, exited.error});
  if (exited.exit == Exit::kDamaged && restored) {
    journal_.DropCheckpoint(*restored);
    journal_.Record(Notice{
        fmt::format("trial {}: {}; it goes back to iteration {}", trial.id,
                    exited.error,
                    trials().NewestRestorePoint(trial.id).position.iteration),
        trial.id});
  }
  // A trial that ends with the experiment repeats nothing.
  if (!ending_ || !ending_->cause) RecordLostSteps(trial.id, journal_);
}

std::string ExperimentRun::ExplainExit(const TrialState& trial,
                                       Exit exit) const {
  if (trial.released || (exit != Exit::kLost && exit != Exit::kLeft)) return "";
  if (ending_) return "the run was ending";
  return exit == Exit::kLost ? "its node went away" : "its node was draining";
}

// Losing a node spends no retry, so this could go on for ever, unremarked.
void ExperimentRun::CountNodeLoss(const TrialState& trial, Exit exit) {
  constexpr int kSuspicious = 3;
  if ((exit != Exit::kLost && exit != Exit::kLeft) || trial.released ||
      ending_ || trial.next_checkpoint > open_.at(trial.id).first_checkpoint) {
    node_losses_.erase(trial.id);
  } else if (++node_losses_[trial.id] == kSuspicious) {
    journal_.Record(
        Notice{fmt::format("trial {} has lost its node {} times in a row with "
                           "nothing saved. If "
                           "nodes do not last, set checkpoint.every_s or raise "
                           "failure.grace_s",
                           trial.id, kSuspicious),
               trial.id});
  }
}

// Before the failure is counted.
bool ExperimentRun::MayRetry(const TrialState& trial,
                             const Exited& exited) const {
  const int64_t allowed = rules_.failure.max_failures;
  return (allowed < 0 || trial.failures < allowed) &&
         (!exited.announced || rules_.failure.retries_exceptions);
}

void ExperimentRun::Complete(const TrialState& trial, EndCause cause) {
  const std::string& metric = rules_.study.metric;
  if (!metric.empty() && !trial.scored) {
    const std::set<std::string>& seen = open_.at(trial.id).names;
    const Strings names(seen.begin(), seen.end());
    End({.trial = trial.id,
         .cause = EndCause::kFailed,
         .error = seen.contains(metric)
                      ? fmt::format("it reported the metric {} only as null, "
                                    "which is no number",
                                    Quote(metric))
                      : fmt::format(
                            "it never reported the metric {}{}; it reported {}",
                            Quote(metric), DidYouMean(metric, names),
                            names.empty() ? "nothing" : Join(names)),
         .metric_missing = true},
        "no metric");
  } else if (trial.deferred && trial.deferred->restarts() &&
             trial.next_checkpoint == 0) {
    End({trial.id, EndCause::kFailed, kCannotSave});
  } else {
    End({trial.id, cause});
  }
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
  if (!journal_.plugin_error().empty())
    WindDown({Outcome::kFailed, journal_.plugin_error()});
}

void ExperimentRun::OnProposal(std::optional<TrialCreated> created) {
  proposal_asked_at_.reset();
  if (ending_ || ended_) return;
  requests_.set_exhausted(!created);
  if (!created) return;
  failed_start_.OnCreated(created->trial);
  journal_.Record(std::move(*created));
}

void ExperimentRun::OnNodeLost(NodeId node) {
  std::vector<TrialId> lost;
  for (auto& [id, attempt] : open_) {
    const Reservation& processes =
        attempt.relay ? attempt.relay->grants()
                      : Reservation{attempt.reservation.front()};
    if (std::ranges::count(processes, node, &Grant::node) > 0) {
      lost.push_back(id);
    } else if (std::ranges::count(attempt.reservation, node, &Grant::node) >
               0) {
      Send(trials()[id], Halt{.save = true});
    }
  }
  for (const TrialId id : lost) {
    if (rules_.group) {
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
  for (const auto& [id, attempt] : open_) {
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
    journal_.Record(Decided{{Action::Kind::kPause, trial}});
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
  ending_ = std::move(ending);
  // Those who asked to fail fast do not want to wait for checkpoints.
  const Halt halt{.save = ending_->cause != EndCause::kAborted};
  for (const auto& [id, attempt] : open_) {
    if (!attempt.dismissed) Send(trials()[id], halt);
  }
}

bool ExperimentRun::WindDownPatiently(Ending ending, bool known_to_save) {
  std::vector<TrialId> awaited;
  for (const auto& [id, attempt] : open_) {
    if (!attempt.dismissed) awaited.push_back(id);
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
  journal_.Record(AttemptStarted{id, trial.attempts + 1, node, point.config,
                                 point.position});
  Start start{.config = point.config,
              .seed = trial.seed,
              .grant = reservation.front(),
              .from = point.position,
              .restore = std::nullopt,
              .next_checkpoint = trial.next_checkpoint,
              .ask_at = AskAtFor(trial),
              .group = reservation};
  if (trial.task) start.task = *trial.task;
  if (point.checkpoint)
    start.restore = *trials().checkpoints().Find(*point.checkpoint);
  requests_.Hold(id, std::move(group));
  open_[id] = {.reservation = std::move(reservation),
               .restored = point.checkpoint,
               .first_checkpoint = trial.next_checkpoint};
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
  if (MoreTrials() && failed_start_.holds_back()) {
    if (open_.empty() && trials().queue().empty())
      Finish({Outcome::kFailed, failed_start_.Explain()});
  } else if (MoreTrials() &&
             std::ssize(trials().queue()) < rules_.max_pending_trials) {
    journal_.outbox().probe = failed_start_.NextProbe();
    proposal_asked_at_ = now_;
    journal_.outbox().proposal_wanted = trials().size();
  } else if (open_.empty() && trials().queue().empty()) {
    Finish({Outcome::kFinished, requests_.exhausted() ? "space exhausted" : "",
            EndCause::kLeftPaused});
  }
  return false;
}

bool ExperimentRun::ExpectsTrialSoon() const {
  constexpr double kQuickSearcherSeconds = 0.1;
  return MayStart() && proposal_asked_at_ &&
         now_ < *proposal_asked_at_ + kQuickSearcherSeconds;
}

void ExperimentRun::ApplyRules() {
  if (ended_) return;
  WindDownIfPluginFailed();
  if (auto ending = EndingByRules(rules_, trials(), Elapsed()))
    WindDown(*ending);
  journal_.ApplyRetention(rules_.checkpoint);
  if (ending_ && open_.empty()) Finish(*ending_);
}

void ExperimentRun::Finish(const Ending& ending) {
  for (TrialId id = 0; ending.cause && id < trials().size(); ++id) {
    if (!trials()[id].end) End({id, *ending.cause});
  }
  journal_.ApplyRetention(rules_.checkpoint);
  ended_ = RunEnded{ending.outcome, ending.reason};
  journal_.Record(*ended_);
}

void ExperimentRun::Send(const TrialState& trial, Command::What what) {
  if (rules_.group) return open_.at(trial.id).relay->OnCommand(what);
  journal_.outbox().commands.push_back(
      {open_.at(trial.id).reservation.front().node,
       {id_, trial.id, trial.attempts},
       std::move(what)});
}

AskAt ExperimentRun::AskAtFor(const TrialState& trial) {
  AskAt ask_at;
  if (trial.deferred) ask_at.sequence = trial.deferred->sequence;
  if (const auto horizon = journal_.HorizonOf(trial.id)) {
    if (horizon->value < INFINITY)
      ask_at.bounds.push_back({horizon->key, horizon->value});
  } else {
    ask_at.sequence = 0;
  }
  if (rules_.goal) {
    ask_at.bounds.push_back(
        {rules_.study.metric, *rules_.goal, rules_.study.mode == Mode::kMin});
  }
  return ask_at;
}

bool ExperimentRun::MoreTrials() const {
  return !requests_.exhausted() &&
         trials().size() < rules_.trial_count.value_or(trials().size() + 1);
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
    progress.planned = std::max(*rules_.trial_count, trials().size());
  if (requests_.exhausted()) progress.planned = trials().size();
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
