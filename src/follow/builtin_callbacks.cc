#include "follow/builtin_callbacks.h"

#include "base/random.h"
#include "os/clock.h"
#include "rpc/control.h"

namespace tune::internal {
namespace {

// Kills a random running trial's process, or its worker's session, at an
// interval.
class FailureInjector : public Callback {
 public:
  FailureInjector(double every_s, wire::StopRequest::How how, uint64_t seed)
      : every_s_(every_s), how_(how), random_(DeriveSeed(seed, "failures")) {}

  void OnExperimentStart(const Path& dir) override {
    dir_ = dir;
    seen_at_ = SteadyTime();
  }

  void OnProgress(const Progress& progress) override {
    const double now = SteadyTime();
    const double passed_s = now - std::exchange(seen_at_, now);
    // Were a retry's back-off counted, each attempt would die as it starts.
    if (progress.running.empty()) return;
    spared_s_ += passed_s;
    if (spared_s_ < every_s_) return;
    try {
      AskHead(dir_, progress.running[random_.Below(progress.running.size())],
              how_);
      spared_s_ = 0;
    } catch (const Error&) {
      // The trial, or the run, has ended since.
    }
  }

 private:
  double every_s_;
  wire::StopRequest::How how_;
  Random random_;
  Path dir_;
  double seen_at_ = 0;
  double spared_s_ = 0;  // With a trial running, since the last kill.
};

// Rewrites a file for as long as the head's loop turns.
class Heartbeat : public Callback {
 public:
  Heartbeat(Path file, double every_s)
      : file_(std::move(file)), every_s_(every_s) {}

  void OnProgress(const Progress& progress) override {
    if (SteadyTime() >= due_) Write(progress, false);
  }
  void OnExperimentEnd(const Progress& progress) override {
    Write(progress, true);
  }

 private:
  void Write(const Progress& progress, bool ended) {
    due_ = SteadyTime() + every_s_;
    MakeDirs(file_.parent_path());
    ReplaceFile(file_, Dump({{"timestamp", WallTime()},
                             {"ended", ended},
                             {"turns", progress.turns},
                             {"elapsed_s", progress.elapsed_s},
                             {"results", progress.results},
                             {"pending", progress.pending},
                             {"running", progress.running.size()},
                             {"paused", progress.paused},
                             {"terminated", progress.terminated},
                             {"failed", progress.failed}}) +
                           '\n');
  }

  Path file_;
  double every_s_;
  double due_ = 0;
};

std::shared_ptr<Callback> ReadCallback(const Field& options,
                                       const CallbackContext& context) {
  if (options.Get("type").OneOf({"heartbeat", "inject_failures"}) ==
      "heartbeat") {
    options.AllowKeys({"type", "file", "every_s"});
    const auto file = options.Find("file");
    const auto every = options.Find("every_s");
    return std::make_shared<Heartbeat>(
        file ? context.base_dir / file->Name() : context.dir / "heartbeat.json",
        every ? every->NumberAbove(0) : 5);
  }
  options.AllowKeys({"type", "every_s", "target"});
  const auto target = options.Find("target");
  const bool worker = target && target->OneOf({"trial", "worker"}) == "worker";
  return std::make_shared<FailureInjector>(
      options.Get("every_s").NumberAbove(0),
      worker ? wire::StopRequest::KILL_WORKER : wire::StopRequest::KILL_PROCESS,
      context.seed);
}

}  // namespace

std::vector<std::shared_ptr<Callback>> ReadCallbacks(
    const Field& list, const CallbackContext& context) {
  std::vector<std::shared_ptr<Callback>> callbacks;
  for (const Field& options : list.Items())
    callbacks.push_back(ReadCallback(options, context));
  return callbacks;
}

}  // namespace tune::internal
