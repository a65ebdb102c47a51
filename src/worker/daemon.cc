#include "worker/daemon.h"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "launch/allocation.h"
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

void LogLine(const std::string& text) {
  const std::string line = fmt::format(
      "{:%F %T} {}\n", fmt::localtime(std::time(nullptr)), Printable(text));
  std::fputs(line.c_str(), stderr);
}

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
           const SignalCounter& signals, const std::optional<JobTerms>& terms) {
  const TrialRuntime runtime(options.offer.gpus);
  Cache inputs(dir / "inputs", kInputBudget);
  Cache checkpoints(dir / "checkpoints", kCheckpointBudget);
  EventLoop loop;
  LogLine(fmt::format("worker {} offers {} to {}", options.name,
                      Describe(options.offer.resources),
                      options.cluster.address));

  const auto must_drain = [&] {
    return signals.count() > 0 ||
           (terms && terms->drain_at && SteadyTime() >= *terms->drain_at);
  };
  for (double pause_s = 0; Pause(pause_s, {}) && !must_drain();) {
    const wire::Hello hello =
        options.offer.NewHello(options.name, IdentityIn(dir));
    RemoteTransport transport(
        options.cluster, hello.session(),
        {dir / "session", inputs, checkpoints, keeper_lock.get()});
    Worker worker(loop, runtime, transport, options.cluster, hello, LogLine);
    if (terms && terms->signals_trials) worker.CountFailuresAtDrainAsLost();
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
    if (ending.kind == Worker::Ending::Kind::kRefused) {
      throw Error(fmt::format("cannot join the head at {}: {}",
                              options.cluster.address, ending.reason));
    }
    if (ending.kind == Worker::Ending::Kind::kDrained) break;
    LogLine(ending.reason);
    if (terms) return;
    pause_s = ending.pause_s;
  }
  LogLine("drained");
  if (!must_drain()) throw Error("this worker's disk is full");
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
  const Fd keeper_lock = AwaitLock(dir / "keepers.lock", [] {
    LogLine("waiting for the last worker's trials to end");
  });
  const SignalCounter signals;
  Serve(options, dir, keeper_lock, signals, std::nullopt);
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
  Serve({cluster, NodeOffer::Detect(declared), std::move(name), dir}, dir,
        AwaitLock(dir / "keepers.lock", [] {}), signals, terms);
}

}  // namespace tune::internal
