#include "worker/daemon.h"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <optional>

#include "launch/allocation.h"
#include "log/log.h"
#include "os/clock.h"
#include "os/lock.h"
#include "os/machine.h"
#include "os/pause.h"
#include "os/signals.h"
#include "worker/remote_transport.h"
#include "worker/worker.h"

namespace tune::internal {
namespace {

// For files that no running trial uses.
constexpr int64_t kInputBudget = int64_t{20} << 30;
constexpr int64_t kCheckpointBudget = int64_t{1} << 30;

// The terms on which a cluster manager has lent the node.
struct JobTerms {
  bool signals_trials = false;  // Along with the worker, when it ends the job.
  std::optional<double> drain_at;  // By SteadyTime.
};

Path DefaultWorkDir(std::string name) {
  std::ranges::replace(name, '/', '_');
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  if (cache == nullptr && home == nullptr)
    throw InputError("HOME is not set, so --work-dir is required");
  return (cache != nullptr ? Path(cache) : Path(home) / ".cache") / "tunectl" /
         ("worker-" + name);
}

// The daemon's log, and the few lines that it shows on standard error even
// without --verbose.
class DaemonLog {
 public:
  DaemonLog(const Path& dir, const DaemonOptions& options)
      : verbose_(options.verbosity > 0),
        log_({.file = dir / "worker.log",
              .name = options.name,
              .options = {options.verbosity}},
             screen_) {}

  void Say(LogLevel level, const std::string& text) {
    log_.Write(level, text);
    if (verbose_) return;
    const std::time_t now = std::time(nullptr);
    std::tm local{};
    localtime_r(&now, &local);
    screen_.Say(fmt::format("{:%F %T} {}", local, Printable(text)));
  }

  // For an error that ends the daemon, which its caller shows.
  [[noreturn]] void Fail(const std::string& error) {
    log_.Write(LogLevel::kError, error);
    throw Error(error);
  }

  Worker::Logger ForWorker() {
    return {
        [this](LogLevel level, const std::string& text) { Say(level, text); },
        [this](LogLevel level, const std::string& text) {
          log_.Write(level, text);
        }};
  }

 private:
  bool verbose_;
  Screen screen_;
  Log log_;
};

// Tells a head that this is the same worker, started again.
std::string IdentityIn(const Path& dir) {
  if (!std::filesystem::exists(dir / "identity"))
    ReplaceFile(dir / "identity", RandomToken());
  // A folder may be copied along with a machine's image.
  return Dump(
      Json::array({Hostname(), dir.string(), ReadFile(dir / "identity")}));
}

// With `terms`, it serves one run only.
void Serve(const DaemonOptions& options, const Path& dir, const Fd& keeper_lock,
           const SignalCounter& signals, const std::optional<JobTerms>& terms,
           DaemonLog& log) {
  const TrialRuntime runtime(options.offer.gpus);
  Cache inputs(dir / "inputs", kInputBudget);
  Cache checkpoints(dir / "checkpoints", kCheckpointBudget);
  EventLoop loop;
  log.Say(
      LogLevel::kInfo,
      fmt::format("worker {} offers {} to {}", options.name,
                  Describe(options.offer.resources), options.cluster.address));

  const auto must_drain = [&] {
    return signals.count() > 0 ||
           (terms && terms->drain_at && SteadyTime() >= *terms->drain_at);
  };
  std::string shortage;
  for (double pause_s = 0; Pause(pause_s, {}) && !must_drain();) {
    const wire::Hello hello =
        options.offer.NewHello(options.name, IdentityIn(dir));
    RemoteTransport transport(
        options.cluster, hello.session(),
        {dir / "session", inputs, checkpoints, keeper_lock.get()});
    Worker worker(loop, runtime, transport, options.cluster, hello,
                  log.ForWorker());
    if (terms && terms->signals_trials) worker.CountFailuresAtDrainAsLost();
    if (terms) worker.EndWhenTimeRunsOut();
    const double give_up_at = SteadyTime() + 2 * options.cluster.timeout_s;
    EventLoop::Subscription timer;
    const std::function<void()> watch_signals = [&] {
      constexpr double kPeriod = 0.1;
      if (must_drain()) worker.Drain();
      if (terms && !worker.has_joined() && SteadyTime() > give_up_at)
        worker.End({Worker::Ending::Kind::kRefused, "it does not answer"});
      if (signals.count() > 1) worker.End({});
      timer = loop.After(kPeriod, watch_signals);
    };
    watch_signals();
    const Worker::Ending ending = worker.Run();
    shortage = worker.shortage();
    if (ending.kind == Worker::Ending::Kind::kRefused) {
      log.Fail(fmt::format("cannot join the head at {}: {}",
                           options.cluster.address, ending.reason));
    }
    if (ending.kind == Worker::Ending::Kind::kDrained) break;
    log.Say(LogLevel::kInfo, ending.reason);
    if (terms) return;
    pause_s = ending.pause_s;
  }
  log.Say(LogLevel::kInfo, "drained");
  if (!must_drain()) log.Fail("this worker cannot run trials: " + shortage);
}

}  // namespace

void RunDaemon(DaemonOptions options) {
  if (options.name.empty()) options.name = Hostname();
  if (options.work_dir.empty()) options.work_dir = DefaultWorkDir(options.name);
  // The user's folder may hold other things, which must not be swept away.
  const Path dir =
      std::filesystem::absolute(options.work_dir).lexically_normal() /
      "tunectl-worker";
  MakeDirs(dir);
  const auto lock =
      OwnerLock::TryTake(dir / "worker.lock",
                         fmt::format("process {} on {}", getpid(), Hostname()));
  if (!lock) {
    throw InputError(
        fmt::format("another worker ({}) uses {}; give this one its own --name "
                    "or --work-dir",
                    OwnerLock::Owner(dir / "worker.lock").value_or("unknown"),
                    options.work_dir.string()));
  }
  DaemonLog log(dir, options);
  const Fd keeper_lock = AwaitLock(dir / "keepers.lock", [&] {
    log.Say(LogLevel::kInfo, "waiting for the last worker's trials to end");
  });
  const SignalCounter signals;
  Serve(options, dir, keeper_lock, signals, std::nullopt, log);
}

void RunLaunchedDaemon(const Cluster& cluster, std::string name,
                       std::map<std::string, double> declared) {
  if (name.empty()) name = Hostname();
  Environment variables = CurrentEnvironment();
  JobTerms terms{.signals_trials = variables.contains("SLURMD_NODENAME")};
  if (terms.signals_trials) {
    name = variables["SLURMD_NODENAME"] + "-" + name;
    declared.merge(AllocatedResources(variables));
    constexpr double kLongestDrain = 120;
    if (const auto left_s = SecondsLeft(variables["SLURM_JOB_ID"]))
      terms.drain_at =
          SteadyTime() + *left_s - std::min(kLongestDrain, *left_s / 4);
  }
  // Outlives `tidy`, as the head cancels the job of a worker that has left.
  const SignalCounter signals;
  const Path dir = std::filesystem::temp_directory_path() /
                   ("tunectl-node-" + RandomToken());
  MakeDirs(dir);
  const std::unique_ptr<const Path, void (*)(const Path*)> tidy(
      &dir, [](const Path* folder) { RemoveTree(*folder); });
  permissions(dir, std::filesystem::perms::owner_all);
  const DaemonOptions options{cluster, NodeOffer::Detect(declared),
                              std::move(name), dir, 1};
  DaemonLog log(dir, options);
  Serve(options, dir, AwaitLock(dir / "keepers.lock", [] {}), signals, terms,
        log);
}

}  // namespace tune::internal
