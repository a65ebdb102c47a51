#include "worker/attempt_runner.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <system_error>
#include <utility>

#include "files/checkpoints.h"
#include "files/layout.h"
#include "files/params.h"
#include "os/clock.h"
#include "os/machine.h"
#include "rpc/status.h"
#include "trial/connection.h"
#include "worker/settings.h"

namespace tune::internal {
namespace {

constexpr const char* kBudgetFile = "tunectl_budget.txt";

// Whether a call of tunectl's own that fails so shows a fault of the node.
bool IsShortage(int code) {
  return code == ENOSPC || code == EDQUOT || code == EROFS || code == EMFILE ||
         code == ENFILE || code == EAGAIN || code == ENOMEM;
}

CommandFailure FailureOfCall(int code, const std::string& message) {
  if (!IsShortage(code)) return {CommandFailure::Kind::kOther, message};
  const char* advice = code == EMFILE ? "; raise `ulimit -n`"
                       : code == EAGAIN
                           ? "; there are too many processes: see `ulimit -u`"
                           : "";
  return {CommandFailure::Kind::kShortage, message + advice};
}

CommandFailure FailureOf(const std::exception_ptr& error) {
  using Kind = CommandFailure::Kind;
  try {
    std::rethrow_exception(error);
  } catch (const DamagedError& failure) {
    return {Kind::kDamagedCheckpoint, failure.what()};
  } catch (const HeadStorageError& failure) {
    return {Kind::kHeadStorage, failure.what()};
  } catch (const SystemError& failure) {
    return FailureOfCall(failure.code(), failure.what());
  } catch (const std::system_error& failure) {
    return FailureOfCall(failure.code().value(), failure.what());
  } catch (const std::exception& failure) {
    return {Kind::kOther, failure.what()};
  }
}

// Whether the attempt takes OnFailure for an answer to this command.
bool CanFail(const AttemptCommand& command) {
  return std::holds_alternative<PrepareFiles>(command) ||
         std::holds_alternative<AcquireProcess>(command) ||
         std::holds_alternative<MakeStagingFolder>(command) ||
         std::holds_alternative<StoreCheckpoint>(command);
}

ProcessExit ExitOf(const KeptProcess& process) {
  const int status = process.status();
  if (status == 0) return {ProcessExit::Kind::kSuccess};
  const bool terminated = WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM;
  return {terminated ? ProcessExit::Kind::kSigterm : ProcessExit::Kind::kOther,
          process.Fate(), WIFSIGNALED(status)};
}

// Never with the trial's earlier checkpoints, or each would double the last.
void CopyHandedOver(const Path& folder, const Path& trial_dir,
                    const Path& staging, const std::stop_token& stop) {
  namespace fs = std::filesystem;
  const auto refuse = [&](const char* why) {
    throw Error(fmt::format("it handed over the checkpoint {}, which {}",
                            folder.string(), why));
  };
  if (!fs::is_directory(folder)) refuse("is no folder");
  const Path way = fs::relative(trial_dir, folder);
  const bool is_trial_dir = way == ".";
  if (!is_trial_dir && StaysInside(way)) refuse("holds the trial's own folder");
  TreeWriter writer(staging);
  StreamTree(ListTree(folder, is_trial_dir ? IsTrialsOwn : nullptr), {&writer},
             stop);
}

}  // namespace

AttemptRunner::AttemptRunner(AttemptContext& context,
                             std::shared_ptr<const wire::Experiment> experiment,
                             wire::AttemptKey key, wire::Start start)
    : context_(context),
      attempt_(std::move(experiment), std::move(key), std::move(start),
               context.transport.shares_heads_disk()) {}

AttemptRunner::~AttemptRunner() {
  job_.reset();
  process_.reset();
  if (!staging_.empty()) RemoveTree(staging_);
}

Attempt& AttemptRunner::Now() {
  attempt_.SetTime(context_.clock.Now(), WallTime());
  attempt_.SetRoom(context_.has_room());
  attempt_.SetHeadless(context_.is_headless);
  return attempt_;
}

void AttemptRunner::OnMessage(const wire::Message& message) {
  Now().OnMessage(message);
  Advance();
}

void AttemptRunner::Halt(bool save) {
  Now().Halt(save);
  Advance();
}

void AttemptRunner::Kill() {
  if (process_ != nullptr) process_->process.Kill();
}

void AttemptRunner::SetFrozen(bool is_frozen) {
  if (process_ != nullptr) process_->process.SetFrozen(is_frozen);
  Advance();
}

void AttemptRunner::Advance() {
  if (std::exchange(advancing_, true)) return;
  // The head's going can end a wait, and so bring commands.
  Now();
  do {
    while (auto command = attempt_.TakeCommand()) {
      try {
        std::visit([this](auto& what) { CarryOut(what); }, *command);
      } catch (const std::exception&) {
        if (!CanFail(*command)) throw;
        Now().OnFailure(FailureOf(std::current_exception()));
      }
    }
  } while (TryToAcquireProcess() || PassInput());
  if (process_ != nullptr)
    process_->process.HoldOutput(!attempt_.wants_output());
  SetTimer();
  advancing_ = false;
}

// Every report moves the stall's deadline back, so a timer that is too early is
// left to fire, which does no harm.
void AttemptRunner::SetTimer() {
  if (attempt_.deadline() >= timer_at_) return;
  timer_at_ = attempt_.deadline();
  timer_ = context_.loop.After(timer_at_ - context_.clock.Now(), [this] {
    timer_at_ = kNoDeadline;
    Now().OnDeadline();
    Advance();
  });
}

UsageMeter::Handlers AttemptRunner::MeterHandlers() {
  return {.measured =
              [this](const Usage& usage, bool is_interim) {
                if (!is_interim || context_.has_room())
                  context_.send(UsageMessage(attempt_.key(), usage), false);
              },
          .over_limit =
              [this](const std::string& error) {
                Now().OnOverMemoryLimit(error);
                Advance();
              }};
}

ProcessExit AttemptRunner::ExplainExit() {
  ProcessExit exit = ExitOf(process_->process);
  const UsageMeter::OomKill kill = meter_.FindOomKill();
  if (kill == UsageMeter::OomKill::kOfProgram) {
    exit.description = "ran out of memory, and the kernel killed it (SIGKILL)";
    exit.killed = true;
  } else if (kill == UsageMeter::OomKill::kPerhapsOfChild) {
    attempt_.OnOutput(
        true,
        "tunectl: just before, a process ran out of memory and the kernel "
        "killed it; it may have been one of this trial's\n");
  }
  return exit;
}

bool AttemptRunner::PassInput() {
  if (!Now().wants_input()) return false;
  if (metrics_file_ && process_->process.ended() && !metrics_file_->Finish())
    return false;
  if (attempt_.TakePrintedResult()) return true;
  if (const auto line = process_->socket.Take()) {
    attempt_.OnLine(line->connection, line->text);
    return true;
  }
  if (!process_->process.ended()) return false;
  if (!process_->socket.Poll()) attempt_.OnInputEnded();
  return true;
}

bool AttemptRunner::TryToAcquireProcess() {
  if (attempt_.phase() != Attempt::Phase::kAwaitingProcess ||
      context_.is_frozen)
    return false;
  try {
    // Ranks that queued could wait for each other.
    process_ = context_.pool.Acquire(
        launch_, context_.transport.KeeperLock(attempt_.experiment()),
        !attempt_.start().has_rank_info());
  } catch (const std::exception&) {
    Now().OnFailure(FailureOf(std::current_exception()));
    return true;
  }
  if (context_.pool.lacks_descriptors() &&
      !std::exchange(context_.has_warned_of_descriptors, true)) {
    wire::Message message;
    message.set_node_warning(
        "fewer trials run at once than would fit, for want of file "
        "descriptors; raise `ulimit -n`");
    context_.send(std::move(message), false);
  }
  if (process_ == nullptr) return false;
  process_->gpu_claims = gpus_.claims;
  meter_.Start(*process_, !gpus_.cards.empty(),
               MemoryLimitOf(attempt_.experiment(), attempt_.start()));
  process_->on_started = [this](pid_t pid) {
    attempt_.OnProcessStarted(pid);
    Advance();
  };
  process_->on_output = [this](bool is_stderr, std::string_view text) {
    attempt_.OnOutput(is_stderr, text);
    Advance();
  };
  process_->on_input = [this] { Advance(); };
  process_->on_ended = [this] {
    start_error_ = process_->process.start_error();
    Now().OnProcessEnded(ExplainExit());
    Advance();
  };
  const auto idle_on = std::exchange(process_->idle_on, std::nullopt);
  if (idle_on) attempt_.OnProcessStarted(process_->process.pid());
  Now().OnProcessAcquired(Dump(launch_.description), idle_on);
  return true;
}

void AttemptRunner::StartJob(Job::Work work, Job::Done done) {
  job_.emplace(context_.loop, std::move(work),
               [this, done = std::move(done)](const std::exception_ptr& error) {
                 job_.reset();
                 done(error);
                 Advance();
               });
}

void AttemptRunner::CarryOut(SendToHead& send) {
  context_.send(std::move(send.message), send.urgent);
}

void AttemptRunner::CarryOut(const ReplyToTrial& reply) {
  process_->socket.Reply(reply.connection, reply.line);
}

void AttemptRunner::CarryOut(PrepareFiles /*prepare*/) {
  const auto prepare = [this](const std::stop_token& stop) {
    workspace_ = context_.transport.Prepare(
        attempt_.experiment(), attempt_.key(), attempt_.start(), stop);
    const auto given = workspace_->files.extract(kStartFromFile);
    if (!given.empty() && !workspace_->checkpoint)
      workspace_->checkpoint = given.mapped();
  };
  // A thread would cost a short trial more than this work does.
  if (context_.transport.shares_heads_disk() && attempt_.key().number() == 1 &&
      !attempt_.start().has_restore()) {
    prepare({});
    return FinishPreparing(nullptr);
  }
  StartJob(prepare,
           [this](const std::exception_ptr& error) { FinishPreparing(error); });
}

void AttemptRunner::FinishPreparing(const std::exception_ptr& error) {
  const wire::AttemptKey& key = attempt_.key();
  const wire::Start& start = attempt_.start();
  Prepared prepared;
  try {
    if (error) std::rethrow_exception(error);
    if (workspace_->checkpoint) {
      prepared.preprocessor =
          TryReadFile(*workspace_->checkpoint / kPreprocessorFile);
    }
    const std::string params = Dump(Parse(start.config_json()), 2) + '\n';
    // A first attempt has a new folder, and is spared the rename.
    (key.number() == 1 ? WriteFile : ReplaceFile)(
        workspace_->trial_dir / "params.json", params);
    params_ = params;
    context_.disks.Add(workspace_->trial_dir.parent_path());
    if (!context_.transport.shares_heads_disk())
      context_.send(OutputMessage(key, wire::Output::PARAMS, params), false);
    if (start.has_rank_info()) {
      prepared.rendezvous.set_port(port_.emplace().number());
      prepared.rendezvous.set_interface(
          InterfaceOf(start.rank_info().address()));
    }
  } catch (const std::exception&) {
    return Now().OnFailure(FailureOf(std::current_exception()));
  }
  Now().OnPrepared(std::move(prepared));
}

// The pool may have to make room first, so TryToAcquireProcess does the rest.
void AttemptRunner::CarryOut(const AcquireProcess& acquire) {
  const auto& positions = attempt_.start().gpus();
  gpus_ = context_.gpus.Take({positions.begin(), positions.end()});
  launch_ = PlanLaunch(context_.runtime, gpus_.cards, attempt_.experiment(),
                       attempt_.key(), attempt_.start(), acquire.go,
                       *workspace_, acquire.budget);
  if (!launch_.metrics_file.empty()) {
    metrics_file_.emplace(
        context_.loop, launch_.metrics_file, attempt_.experiment().metric(),
        [this](const std::vector<Json>& rows, const std::string& error) {
          Now().OnFileRows(rows, error);
          Advance();
        });
  }
  if (!attempt_.start().rank_info().serves_horovod_store()) return;
  port_->ServeHorovodStore(
      context_.loop, context_.runtime, context_.runtime.Complete(launch_.line),
      context_.transport.KeeperLock(attempt_.experiment()));
}

void AttemptRunner::CarryOut(SignalProcess signal) {
  if (signal.signal == SignalProcess::Signal::kKill) return Kill();
  process_->process.Terminate();
}

void AttemptRunner::RenewStaging() {
  if (!staging_.empty()) RemoveTree(staging_);
  staging_ = context_.transport.Staging(attempt_.experiment());
}

void AttemptRunner::CarryOut(MakeStagingFolder /*make*/) {
  RenewStaging();
  MakeDirs(staging_);
  attempt_.OnStagingFolder(staging_);
}

void AttemptRunner::CarryOut(const StoreCheckpoint& store) {
  if (!store.handed_over.empty() || store.spent_budget) RenewStaging();
  const auto sum = std::make_shared<TreeSum>();
  const auto work = [this, sum, store](const std::stop_token& stop) {
    try {
      if (!store.handed_over.empty()) {
        CopyHandedOver(workspace_->dir / store.handed_over,
                       workspace_->trial_dir, staging_, stop);
      }
      if (store.spent_budget) {
        MakeDirs(staging_);
        WriteFile(staging_ / kBudgetFile,
                  fmt::format("{}\n", *store.spent_budget));
      }
      if (store.preprocessor)
        ReplaceFile(staging_ / kPreprocessorFile, *store.preprocessor);
      // A rank waits for the head in any case.
      *sum = attempt_.start().has_rank_info()
                 ? context_.transport.Store(attempt_.experiment(),
                                            attempt_.key(), store.index,
                                            store.shards, staging_, stop)
                 : context_.spool.Store(context_.transport,
                                        attempt_.experiment(), attempt_.key(),
                                        store.index, staging_, stop);
    } catch (...) {
      RemoveTree(staging_);
      throw;
    }
    RemoveTree(staging_);
  };
  StartJob(work, [this, sum](const std::exception_ptr& error) {
    staging_.clear();
    if (error) return Now().OnFailure(FailureOf(error));
    Now().OnStored(sum->digest, sum->bytes);
  });
}

void AttemptRunner::CarryOut(CancelTransfer /*cancel*/) {
  if (job_) job_->Cancel();
}

void AttemptRunner::CarryOut(ReleaseProcess release) {
  metrics_file_.reset();
  meter_.Stop();
  process_->idle_on = release.idle_on;
  // It runs no trial now, and the pool would never thaw it.
  if (context_.is_frozen) process_->process.SetFrozen(false);
  process_->process.DrainOutput();
  // What an idle process prints belongs to its last trial.
  process_->on_output = [&context = context_, key = attempt_.key()](
                            bool is_stderr, std::string_view text) {
    if (context.has_room())
      context.send(OutputMessage(key, LogFileOf(is_stderr), text), false);
  };
  context_.pool.Release(std::move(process_));
}

std::optional<std::string> AttemptRunner::FindShortage() {
  if (IsShortage(start_error_)) {
    return FailureOfCall(start_error_,
                         SystemError("start", "a trial", start_error_).what())
        .message;
  }
  if (!workspace_) return std::nullopt;
  const Path& dir = workspace_->trial_dir;
  const auto code = LackOfRoom(dir, {.error = attempt_.error(),
                                     .was_saving = !staging_.empty(),
                                     .disk_was_low = context_.disks.WasLowSince(
                                         dir.parent_path(), began_)});
  if (!code) return std::nullopt;
  return SystemError("write to", dir, *code).what();
}

void AttemptRunner::CarryOut(CleanUp clean_up) {
  port_.reset();
  gpus_ = {};
  metrics_file_.reset();
  if (const auto shortage = clean_up.check_disk ? FindShortage() : std::nullopt)
    attempt_.OnFailure({CommandFailure::Kind::kShortage, *shortage});
  if (!workspace_) return attempt_.OnCleanedUp();
  const bool is_local = context_.transport.shares_heads_disk();
  const bool has_checkpoints =
      is_local && !ListCheckpointFolders(workspace_->trial_dir).empty();
  const auto work = [this, has_checkpoints](const std::stop_token& stop) {
    if (!params_.empty()) ReclaimParams(workspace_->trial_dir, params_);
    if (has_checkpoints) {
      ReclaimCheckpoints(attempt_.experiment().dir(), attempt_.key().trial(),
                         attempt_.start().next_checkpoint());
    }
    context_.transport.UploadTrialFolder(attempt_.key(), *workspace_, stop);
  };
  try {
    if (!is_local || has_checkpoints) {
      return StartJob(work, [this](const std::exception_ptr& error) {
        FinishCleaningUp(error);
      });
    }
    // A thread would cost a short trial more than this work does.
    work({});
  } catch (const std::exception&) {
    return FinishCleaningUp(std::current_exception());
  }
  FinishCleaningUp(nullptr);
}

void AttemptRunner::FinishCleaningUp(const std::exception_ptr& error) {
  if (error) {
    const CommandFailure failure = FailureOf(error);
    if (failure.kind == CommandFailure::Kind::kHeadStorage)
      attempt_.OnFailure(failure);
    const std::string note =
        context_.transport.shares_heads_disk()
            ? "tunectl: " + failure.message + '\n'
            : fmt::format(
                  "tunectl: the trial's folder did not come back from {}: {}\n",
                  Hostname(), failure.message);
    context_.send(OutputMessage(attempt_.key(), wire::Output::STDERR, note),
                  false);
  }
  attempt_.OnCleanedUp();
}

void AttemptRunner::CarryOut(const DrainWorker& drain) {
  context_.on_shortage(drain.reason);
}

}  // namespace tune::internal
