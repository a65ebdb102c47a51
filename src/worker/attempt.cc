// An attempt's start, its deadlines and its end.
#include "worker/attempt.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "os/telling_line.h"

namespace tune::internal {
namespace {

std::string DigestsOfInputs(const wire::Experiment& experiment) {
  std::string digests = experiment.program().digest();
  for (const wire::Input& file : experiment.files()) digests += file.digest();
  return digests;
}

}  // namespace

wire::Message OutputMessage(const wire::AttemptKey& key,
                            wire::Output::File file, std::string_view text) {
  wire::Message message;
  *message.mutable_attempt() = key;
  message.mutable_output()->set_file(file);
  message.mutable_output()->set_text(text.data(), text.size());
  return message;
}

Attempt::Attempt(std::shared_ptr<const wire::Experiment> experiment,
                 wire::AttemptKey key, wire::Start start,
                 bool shares_heads_disk)
    : experiment_(std::move(experiment)),
      key_(std::move(key)),
      start_(std::move(start)),
      shares_heads_disk_(shares_heads_disk),
      ask_at_(start_.ask_at()),
      next_checkpoint_(start_.next_checkpoint()),
      can_save_(experiment_->known_to_save() || start_.has_restore()),
      counter_(*experiment_, start_.from()) {
  if (start_.has_best()) counter_.SetBest(start_.best());
  commands_.emplace_back(PrepareFiles{});
}

std::optional<AttemptCommand> Attempt::TakeCommand() {
  if (commands_.empty()) return std::nullopt;
  std::optional<AttemptCommand> command = std::move(commands_.front());
  commands_.pop_front();
  return command;
}

wire::Message Attempt::NewMessage() const {
  wire::Message message;
  *message.mutable_attempt() = key_;
  return message;
}

void Attempt::Send(wire::Message message, bool urgent) {
  commands_.emplace_back(SendToHead{std::move(message), urgent});
}

void Attempt::Warn(wire::TrialWarning::Kind kind, const std::string& error) {
  wire::Message message = NewMessage();
  message.mutable_warning()->set_kind(kind);
  message.mutable_warning()->set_error(error);
  Send(std::move(message), false);
}

void Attempt::SetTime(double now, double wall_time) {
  now_ = now;
  wall_time_ = wall_time;
}

void Attempt::SetRoom(bool has_room) {
  if (std::exchange(has_room_, has_room) != has_room) Advance();
}

void Attempt::SetHeadless(bool is_headless) {
  if (std::exchange(is_headless_, is_headless) != is_headless) Advance();
}

void Attempt::Advance() {
  switch (phase_) {
    case Phase::kAwaitingGroup:
    case Phase::kAwaitingProcess:
    case Phase::kAwaitingHalt:
      if (has_outcome()) BeginCleanUp();
      break;
    case Phase::kAwaitingAnswer:
      // A rank's answer may never come, or only once its slowest peer has
      // reported, so its death must not wait for that.
      if (has_outcome() || (is_rank() && step_.connection && process_exit_))
        EndStep();
      break;
    case Phase::kAwaitingCommit:
      // Only a trial that trains on relies on the checkpoint.
      if (has_outcome() || step_.leave || process_exit_ ||
          (is_headless_ && !is_rank()))
        EndStep();
      break;
    default:
      break;
  }
  const bool is_limited =
      has_process() && !has_outcome() && phase_ != Phase::kAwaitingHalt;
  // Waiting for the tuner is not the trial's doing.
  const bool is_trials_turn =
      has_room_ && (phase_ == Phase::kTraining || phase_ == Phase::kSaving);
  // A silent rank waits for rank 0, and so for the tuner, without saying so.
  const bool counts = is_limited && is_trials_turn && !is_silent();
  run_time_.SetRunning(now_, counts);
  stall_time_.SetRunning(now_, counts);
}

void Attempt::OnPrepared(Prepared prepared) {
  if (prepared.preprocessor)
    shared_values_[kPreprocessorKey] = std::move(*prepared.preprocessor);
  if (has_outcome()) {
    BeginCleanUp();
  } else if (is_rank()) {
    phase_ = Phase::kAwaitingGroup;
    wire::Message message = NewMessage();
    *message.mutable_ready() = std::move(prepared.rendezvous);
    Send(std::move(message), true);
  } else {
    BeginProcess();
  }
}

void Attempt::BeginProcess(const wire::Go& go) {
  phase_ = Phase::kAwaitingProcess;
  awaiting_resources_.clear();
  if (ReadsOutput(*experiment_) || experiment_->has_reading())
    output_parser_.emplace(*experiment_);
  commands_.emplace_back(AcquireProcess{go, BeginRun()});
}

void Attempt::OnProcessAcquired(std::string description,
                                std::optional<ConnectionId> idle_on) {
  phase_ = Phase::kTraining;
  description_ = std::move(description);
  run_time_.Reset(now_, counter_.position().time_total_s());
  counter_.StartStep(now_);
  if (idle_on) {
    ++greetings_;
    Reply(idle_on, description_);
  }
  Advance();
}

void Attempt::OnProcessStarted(int pid) {
  wire::Message message = NewMessage();
  message.set_started(pid);
  Send(std::move(message), false);
}

void Attempt::OnMessage(const wire::Message& message) {
  switch (message.what_case()) {
    case wire::Message::kGo:
      if (phase_ == Phase::kAwaitingGroup) BeginProcess(message.go());
      break;
    case wire::Message::kAnswer:
      if (phase_ != Phase::kAwaitingAnswer) break;
      ask_at_ = message.answer().ask_at();
      SaveOrEndStep(message.answer().save(), message.answer().leave(),
                    message.answer().automatic());
      break;
    case wire::Message::kDurable:
      if (phase_ != Phase::kAwaitingCommit) break;
      // It may be about one that the trial did not wait for.
      if (message.durable().has_index() &&
          message.durable().index() + 1 != next_checkpoint_)
        break;
      // A rank that was halted during the save has had no deadline so far.
      if (is_halting()) AllowTimeToSave();
      EndStep();
      break;
    case wire::Message::kExperiment:
      counter_.set_stop(message.experiment().stop());
      // The head that has adopted it cannot supply the old ones.
      if (phase_ == Phase::kPreparing && !has_outcome() &&
          DigestsOfInputs(message.experiment()) !=
              DigestsOfInputs(*experiment_)) {
        SetOutcome(wire::Exited::LOST);
        commands_.emplace_back(CancelTransfer{});
      }
      break;
    case wire::Message::kSetAskAt:
      ask_at_ = message.set_ask_at();
      break;
    case wire::Message::kShared:
      SetSharedValue(message.shared().name(), message.shared().text());
      break;
    case wire::Message::kAvailableResources:
      OnAvailableResources(message.available_resources());
      break;
    case wire::Message::kHalt:
      Halt(message.halt().save(), message.halt().patient());
      break;
    case wire::Message::kKill:
      // No outcome is set, so this counts as a crash.
      if (has_process())
        commands_.emplace_back(SignalProcess{SignalProcess::Signal::kKill});
      break;
    default:
      break;
  }
  Advance();
}

void Attempt::OnOutput(bool is_stderr, std::string_view text) {
  Send(OutputMessage(key_, LogFileOf(is_stderr), text), false);
  if (is_stderr) stderr_tail_.Add(text);
  if (output_parser_ && !has_outcome()) output_parser_->Add(is_stderr, text);
}

void Attempt::OnFileRows(const std::vector<Json>& rows,
                         const std::string& error) {
  if (!has_process() || has_outcome()) return;
  for (const Json& row : rows) output_parser_->results().Add(row);
  if (!error.empty()) FailForUnreadableResults(error);
}

void Attempt::FailForUnreadableResults(const std::string& error) {
  // A process that has failed explains it better.
  if (process_exit_ && process_exit_->kind != ProcessExit::Kind::kSuccess)
    return;
  Fail(error);
  Terminate();
  Advance();
}

void Attempt::OnOverMemoryLimit(const std::string& error) {
  if (!has_process()) return;
  Fail(error);
  shutdown_ = Shutdown::kTerminating;
  shutdown_deadline_ = kNoDeadline;
  commands_.emplace_back(SignalProcess{SignalProcess::Signal::kKill});
  Advance();
}

bool Attempt::wants_output() const {
  constexpr size_t kLongestBacklog = 1000;
  // Once there is an outcome, nothing will take the backlog.
  return has_room_ && (!output_parser_ || has_outcome() ||
                       output_parser_->results().backlog() <= kLongestBacklog);
}

double Attempt::timeout_deadline() const {
  return run_time_.Deadline(experiment_->trial_timeout_s());
}

double Attempt::stall_deadline() const {
  return stall_time_.Deadline(experiment_->stall_timeout_s());
}

double Attempt::deadline() const {
  return std::min({timeout_deadline(), stall_deadline(), shutdown_deadline_});
}

void Attempt::OnDeadline() {
  const double first = deadline();
  if (now_ < first) return;
  if (first == timeout_deadline()) {
    Fail(fmt::format(
        "it timed out: it ran for longer than trial_timeout_s, {} s",
        experiment_->trial_timeout_s()));
    Terminate();
  } else if (first == stall_deadline()) {
    Fail(fmt::format(
        "it stalled: {} within stall_timeout_s, {} s",
        phase_ == Phase::kSaving ? "its save did not end" : "no report came",
        experiment_->stall_timeout_s()));
    Terminate();
  } else if (phase_ == Phase::kAwaitingHalt) {
    FailForProcessExit();
  } else if (shutdown_ == Shutdown::kTerminating) {
    shutdown_deadline_ = kNoDeadline;
    commands_.emplace_back(SignalProcess{SignalProcess::Signal::kKill});
  } else {
    SetOutcome(wire::Exited::LEFT);
    Terminate();
  }
  Advance();
}

void Attempt::Halt(bool save, bool patient) {
  if (has_outcome()) return;
  const bool could_save =
      save && has_process() && phase_ != Phase::kAwaitingHalt;
  // Rank 0 needs a silent rank to reach its next report.
  if (could_save && is_silent()) return;
  if (could_save && (can_save_ || patient)) {
    const bool has_saved =
        phase_ == Phase::kStoring || phase_ == Phase::kAwaitingCommit;
    // A deadline that is set stands, and a later halt can only bring one.
    const bool had_deadline = is_halting() && !is_patient_;
    is_patient_ = patient && !had_deadline;
    if (!had_deadline && !has_saved) AllowTimeToSave();
    shutdown_ = Shutdown::kHalting;
    // The save that is under way will do.
    step_.leave |= !is_rank() && (phase_ == Phase::kSaving || has_saved);
  } else if (phase_ == Phase::kAwaitingAnswer) {
    SaveOrEndStep(false, true);
    // A rank's way out may lead through ranks that are gone.
    if (is_rank()) Terminate();
  } else {
    SetOutcome(wire::Exited::LEFT);
    if (phase_ == Phase::kPreparing || phase_ == Phase::kStoring)
      commands_.emplace_back(CancelTransfer{});
    Terminate();
  }
  Advance();
}

void Attempt::SetOutcome(wire::Exited::Exit exit, const std::string& error) {
  if (has_outcome()) return;
  shutdown_ = Shutdown::kLeaving;
  outcome_.set_exit(exit);
  outcome_.set_error(error);
}

void Attempt::Fail(const std::string& error) {
  SetOutcome(wire::Exited::FAILED, error);
}

void Attempt::StartGracePeriod() {
  if (shutdown_ != Shutdown::kTerminating)
    shutdown_deadline_ = now_ + experiment_->grace_s();
}

void Attempt::AllowTimeToSave() {
  if (!is_patient_) StartGracePeriod();
}

void Attempt::Terminate() {
  if (!has_process() || shutdown_ == Shutdown::kTerminating) return;
  shutdown_ = Shutdown::kTerminating;
  commands_.emplace_back(SignalProcess{SignalProcess::Signal::kTerm});
  // A whole group waits for its slowest rank.
  const double longest = is_rank() ? 1 : 3;
  shutdown_deadline_ = now_ + std::min(experiment_->grace_s(), longest);
}

void Attempt::OnFailure(const CommandFailure& failure) {
  wire::Exited::Exit exit = wire::Exited::FAILED;
  switch (failure.kind) {
    case CommandFailure::Kind::kOther:
      break;
    case CommandFailure::Kind::kDamagedCheckpoint:
      exit = wire::Exited::DAMAGED;
      break;
    case CommandFailure::Kind::kHeadStorage:
      exit = wire::Exited::FATAL;
      break;
    case CommandFailure::Kind::kShortage:
      exit = shares_heads_disk_ ? wire::Exited::FATAL : wire::Exited::LOST;
      if (!shares_heads_disk_)
        commands_.emplace_back(DrainWorker{failure.message});
      break;
  }
  if (phase_ == Phase::kStoringFinal) {
    Warn(wire::TrialWarning::FINAL_SAVE_FAILED, failure.message);
    return EndFinalSave();
  }
  if (final_save_ && !final_save_->is_written) {
    // There is no folder to save into.
    return OnFinalSaveWritten(*std::exchange(step_.connection, std::nullopt),
                              {failure.message});
  }
  if (phase_ == Phase::kCleaningUp) {
    // A shortage explains the trial's failure, so it takes the blame.
    outcome_.set_exit(exit);
    outcome_.set_error(failure.message);
    outcome_.set_announced(false);
    return;
  }
  SetOutcome(exit, failure.message);
  if (has_process()) {
    EndStep();
  } else {
    BeginCleanUp();
  }
  Advance();
}

void Attempt::OnProcessEnded(ProcessExit exit) {
  process_exit_ = std::move(exit);
  Advance();
}

void Attempt::OnInputEnded() {
  const ProcessExit::Kind kind = process_exit_->kind;
  if (kind == ProcessExit::Kind::kSigterm && shutdown_ == Shutdown::kNone) {
    // Slurm and systemd signal trials and tunectl at once, so a halt may be on
    // its way.
    constexpr double kTimeForHalt = 0.5;
    phase_ = Phase::kAwaitingHalt;
    shutdown_deadline_ = now_ + kTimeForHalt;
    return Advance();
  }
  if (kind == ProcessExit::Kind::kSigterm) {
    SetOutcome(wire::Exited::LEFT);
  } else if (kind == ProcessExit::Kind::kOther) {
    FailForProcessExit();
  } else if (phase_ == Phase::kSaving) {
    Fail("its process exited with status 0 in the middle of a save");
  } else if (experiment_->kind() != wire::Experiment::COMMAND) {
    Fail("its process exited with status 0 before the trainable had ended");
  } else if (run_ && !has_outcome()) {
    EndRun();
    return Advance();
  } else {
    SetOutcome(wire::Exited::COMPLETED);
  }
  BeginCleanUp();
  Advance();
}

void Attempt::FailForProcessExit() {
  if (has_outcome()) return;
  // Tables show only an error's first line.
  const std::string why =
      TellingLine(stderr_tail_.text(), !process_exit_->killed);
  Fail("its process " + process_exit_->description +
       (why.empty() ? "" : ": " + why));
  outcome_.set_failure_kind(process_exit_->description);
}

void Attempt::BeginCleanUp(std::optional<ConnectionId> idle_on) {
  if (has_process()) commands_.emplace_back(ReleaseProcess{idle_on});
  shutdown_deadline_ = kNoDeadline;
  awaited_values_.clear();
  awaiting_resources_.clear();
  StoreFinalSave();
}

void Attempt::OnCleanedUp() {
  phase_ = Phase::kOver;
  if (outcome_.exit() == wire::Exited::FAILED) outcome_.set_error(error());
  wire::Message message = NewMessage();
  *message.mutable_exited() = outcome_;
  Send(std::move(message), true);
}

}  // namespace tune::internal
