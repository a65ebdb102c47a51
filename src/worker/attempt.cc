// An attempt's process, its deadlines and its end.
#include "worker/attempt.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <cmath>
#include <csignal>

#include "os/clock.h"
#include "os/machine.h"
#include "rpc/status.h"

namespace tune::internal {
namespace {

wire::Message OutputMessage(const wire::AttemptKey& key,
                            wire::Output::File file, std::string_view text) {
  wire::Message message;
  *message.mutable_attempt() = key;
  message.mutable_output()->set_file(file);
  message.mutable_output()->set_text(text.data(), text.size());
  return message;
}

wire::Output::File LogFile(bool is_stderr) {
  return is_stderr ? wire::Output::STDERR : wire::Output::STDOUT;
}

}  // namespace

Attempt::Attempt(AttemptContext& context,
                 std::shared_ptr<const wire::Experiment> experiment,
                 wire::AttemptKey key, wire::Start start)
    : context_(context),
      experiment_(std::move(experiment)),
      key_(std::move(key)),
      start_(std::move(start)),
      counter_(*experiment_, start_.from()),
      can_save_(experiment_->known_to_save() || start_.has_restore()) {
  if (experiment_->stdout_metrics_size() > 0)
    output_parser_.emplace(*experiment_);
}

Attempt::~Attempt() {
  job_.reset();
  process_.reset();
  if (!step_.staging.empty()) RemoveTree(step_.staging);
}

wire::Message Attempt::NewMessage() const {
  wire::Message message;
  *message.mutable_attempt() = key_;
  return message;
}

void Attempt::Run(Job::Work work, Job::Done done) {
  job_.emplace(context_.loop, std::move(work),
               [this, done = std::move(done)](const std::exception_ptr& error) {
                 job_.reset();
                 done(error);
                 Pump();
               });
}

void Attempt::Begin() {
  const auto prepare = [this, start = start_](const std::stop_token& stop) {
    workspace_ = context_.transport.Prepare(*experiment_, key_, start, stop);
  };
  const auto go_on = [this](const std::exception_ptr& error) {
    if (error) FailWith(error);
    stage_ = Stage::kAwaitingProcess;
    if (!verdict_) OnPrepared();
  };
  if (!context_.transport.shares_heads_disk() || start_.has_restore())
    return Run(prepare, go_on);
  std::exception_ptr error;
  try {
    prepare({});
  } catch (...) {
    error = std::current_exception();
  }
  go_on(error);
  Pump();
}

void Attempt::OnPrepared() try {
  RestoreValues();
  const std::string params = Dump(Parse(start_.config_json()), 2) + '\n';
  // A first attempt has a new folder, and is spared the rename.
  (key_.number() == 1 ? WriteFile : ReplaceFile)(
      workspace_->trial_dir / "params.json", params);
  if (!context_.transport.shares_heads_disk())
    context_.send(OutputMessage(key_, wire::Output::PARAMS, params), false);
  if (!start_.has_rank_info()) {
    launch_ = PlanLaunch(context_.runtime, *experiment_, key_, start_, {},
                         *workspace_);
    return;
  }
  wire::Message message = NewMessage();
  message.mutable_ready()->set_port(port_.emplace().number());
  message.mutable_ready()->set_interface(
      InterfaceOf(start_.rank_info().address()));
  context_.send(std::move(message), true);
  stage_ = Stage::kAwaitingGroup;
} catch (...) {
  FailWith(std::current_exception());
}

void Attempt::OnGo(const wire::Go& go) {
  if (stage_ != Stage::kAwaitingGroup) return;
  stage_ = Stage::kAwaitingProcess;
  try {
    launch_ = PlanLaunch(context_.runtime, *experiment_, key_, start_, go,
                         *workspace_);
    if (start_.rank_info().serves_horovod_store())
      port_->ServeHorovodStore(context_.loop, context_.runtime,
                               context_.runtime.Complete(launch_.line),
                               context_.transport.KeeperLock(*experiment_));
  } catch (...) {
    FailWith(std::current_exception());
  }
  Pump();
}

void Attempt::AcquireProcess() try {
  process_ = context_.pool.Acquire(launch_,
                                   context_.transport.KeeperLock(*experiment_));
  if (process_ == nullptr) return;
  process_->changed = [this] { Pump(); };
  process_->output = [this](bool is_stderr, std::string_view text) {
    OnOutput(is_stderr, text);
  };
  process_->started = [this](pid_t pid) {
    wire::Message message = NewMessage();
    message.set_started(pid);
    context_.send(std::move(message), false);
  };
  stage_ = Stage::kTraining;
  started_at_ = active_at_ = SteadyTime();
  counter_.StartStep(started_at_);
  WatchLimits();
  if (const auto connection = std::exchange(process_->finished, std::nullopt)) {
    process_->started(process_->process.pid());
    Reply(connection, Dump(launch_.description));
  }
} catch (...) {
  FailWith(std::current_exception());
}

void Attempt::Pump() {
  if (std::exchange(pumping_, true)) return;
  if (stage_ == Stage::kAwaitingProcess && !verdict_) AcquireProcess();
  if ((stage_ == Stage::kAwaitingGroup || stage_ == Stage::kAwaitingProcess) &&
      verdict_)
    Conclude();
  // A rank's answer may never come, or only once its slowest peer has reported.
  if (stage_ == Stage::kAwaitingAnswer &&
      (verdict_ || (start_.has_rank_info() && step_.connection &&
                    process_->process.ended())))
    EndStep();
  if (stage_ == Stage::kAwaitingCommit &&
      (verdict_ || step_.leave || process_->process.ended()))
    EndStep();
  while (TakeInput()) {
  }
  if (process_ != nullptr) {
    constexpr size_t kLongestBacklog = 1000;
    process_->process.HoldOutput(
        !context_.has_room() ||
        (output_parser_ && output_parser_->backlog() > kLongestBacklog));
  }
  pumping_ = false;
}

void Attempt::OnOutput(bool is_stderr, std::string_view text) {
  context_.send(OutputMessage(key_, LogFile(is_stderr), text), false);
  if (is_stderr) stderr_tail_.Add(text);
  if (output_parser_ && !verdict_) output_parser_->Add(is_stderr, text);
  Pump();
}

void Attempt::WatchLimits() {
  if (verdict_) return;
  const double now = SteadyTime();
  // Waiting for the tuner is not the trial's doing.
  if ((stage_ != Stage::kTraining && stage_ != Stage::kSaving) ||
      !context_.has_room())
    active_at_ = now;
  const double total = experiment_->trial_timeout_s();
  const double stall = is_silent() ? 0 : experiment_->stall_timeout_s();
  const double total_left =
      total > 0 ? total - start_.from().time_total_s() - (now - started_at_)
                : INFINITY;
  const double stall_left = stall > 0 ? stall - (now - active_at_) : INFINITY;
  if (const double left = std::min(total_left, stall_left); left > 0) {
    if (left < INFINITY)
      limits_timer_ = context_.loop.After(left, [this] { WatchLimits(); });
    return;
  }
  Fail(total_left <= 0
           ? fmt::format(
                 "it timed out: it ran for longer than trial_timeout_s, {} s",
                 total)
           : fmt::format("it stalled: {} within stall_timeout_s, {} s",
                         stage_ == Stage::kSaving ? "its save did not end"
                                                  : "no report came",
                         stall));
  Expel();
}

void Attempt::Halt(bool save) {
  if (stage_ == Stage::kHandingBack || stage_ == Stage::kOver || verdict_)
    return;
  // Rank 0 needs a silent rank to reach its next report.
  if (save && is_silent() && process_ != nullptr) return;
  if (save && can_save_ && process_ != nullptr) {
    const bool has_saved =
        stage_ == Stage::kStoring || stage_ == Stage::kAwaitingCommit;
    if (!std::exchange(halting_, true) && !has_saved) AllowGrace();
    step_.leave |=
        !start_.has_rank_info() && (stage_ == Stage::kSaving || has_saved);
    return;
  }
  if (stage_ == Stage::kAwaitingAnswer) {
    Proceed(false, true);
    // Its way out may lead through ranks that are gone.
    if (start_.has_rank_info()) Expel();
  } else {
    Decide(wire::Exited::LEFT);
    if (job_) job_->Cancel();
    Expel();
  }
  Pump();
}

void Attempt::Kill() {
  if (process_ != nullptr) process_->process.Kill();
}

void Attempt::Decide(wire::Exited::Exit exit, const std::string& error) {
  if (verdict_) return;
  verdict_.emplace().set_exit(exit);
  verdict_->set_error(error);
}

void Attempt::FailWith(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const DamagedError& damage) {
    Decide(wire::Exited::DAMAGED, damage.what());
  } catch (const HeadStorageError& failure) {
    Decide(wire::Exited::FATAL, failure.what());
  } catch (const SystemError& failure) {
    const bool no_room = failure.code() == ENOSPC || failure.code() == EDQUOT;
    if (no_room && !context_.transport.shares_heads_disk())
      context_.on_disk_full(failure.what());
    const auto blameless = context_.transport.shares_heads_disk()
                               ? wire::Exited::FATAL
                               : wire::Exited::LOST;
    Decide(no_room ? blameless : wire::Exited::FAILED, failure.what());
  } catch (const std::exception& failure) {
    Fail(failure.what());
  }
}

void Attempt::AllowGrace() {
  if (expelled_) return;
  grace_timer_ = context_.loop.After(experiment_->grace_s(), [this] {
    Decide(wire::Exited::LEFT);
    Expel();
    Pump();
  });
}

void Attempt::Expel() {
  // A whole group waits for its slowest rank.
  const double longest = start_.has_rank_info() ? 1 : 3;
  if (process_ == nullptr || std::exchange(expelled_, true)) return;
  process_->process.Terminate();
  grace_timer_ = context_.loop.After(std::min(experiment_->grace_s(), longest),
                                     [this] { Kill(); });
}

void Attempt::OnProcessEnded() {
  const int status = process_->process.status();
  const bool terminated = WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM;
  if (terminated && halting_) Decide(wire::Exited::LEFT);
  if (terminated && !verdict_ && (!awaited_halt_ || grace_timer_)) {
    // Slurm and systemd signal trials and tunectl at once, so a halt may be on
    // its way.
    constexpr double kTimeForHalt = 0.5;
    if (std::exchange(awaited_halt_, true)) return;
    grace_timer_ = context_.loop.After(kTimeForHalt, [this] {
      grace_timer_.reset();
      Pump();
    });
    return;
  }
  if (status != 0) {
    Fail("its process " + process_->process.Fate());
  } else if (stage_ == Stage::kSaving) {
    Fail("its process exited with status 0 in the middle of a save");
  } else if (experiment_->kind() != wire::Experiment::COMMAND) {
    Fail("its process exited with status 0 before the trainable had ended");
  } else {
    Decide(wire::Exited::COMPLETED);
  }
  Conclude();
}

void Attempt::Conclude() {
  stage_ = Stage::kHandingBack;
  port_.reset();
  limits_timer_.reset();
  grace_timer_.reset();
  if (process_ != nullptr) {
    process_->process.DrainOutput();
    // What an idle process prints belongs to its last trial.
    process_->output = [&context = context_, key = key_](
                           bool is_stderr, std::string_view text) {
      if (context.has_room())
        context.send(OutputMessage(key, LogFile(is_stderr), text), false);
    };
    context_.pool.Release(std::move(process_));
  }
  if (verdict_->exit() == wire::Exited::FAILED && workspace_ &&
      DiskIsFull(workspace_->trial_dir)) {
    verdict_.reset();
    FailWith(std::make_exception_ptr(
        SystemError("write to", workspace_->trial_dir, ENOSPC)));
  }
  if (context_.transport.shares_heads_disk() || !workspace_) return SayExited();
  Run(
      [this](const std::stop_token& stop) {
        context_.transport.HandBack(key_, *workspace_, stop);
      },
      [this](const std::exception_ptr& error) {
        try {
          if (error) std::rethrow_exception(error);
        } catch (const std::exception& failure) {
          const std::string note = fmt::format(
              "tunectl: the trial's folder did not come back from {}: {}\n",
              Hostname(), failure.what());
          context_.send(OutputMessage(key_, wire::Output::STDERR, note), false);
        }
        SayExited();
      });
}

void Attempt::SayExited() {
  if (verdict_->exit() == wire::Exited::FAILED)
    verdict_->set_error(stderr_tail_.After(verdict_->error()));
  wire::Message message = NewMessage();
  *message.mutable_exited() = *verdict_;
  context_.send(std::move(message), true);
  stage_ = Stage::kOver;
}

}  // namespace tune::internal
