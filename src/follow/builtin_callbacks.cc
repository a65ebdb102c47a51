#include "follow/builtin_callbacks.h"

#include <array>
#include <string>
#include <utility>

#include "base/random.h"
#include "os/clock.h"
#include "os/user_path.h"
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

struct HeartbeatOptions {
  std::string file;
  double every_s = 5;
};

SettingList HeartbeatSettings() {
  return {{"file", takes::Name(),
           "Default: heartbeat.json in the experiment's folder.",
           Into<&HeartbeatOptions::file>()},
          {"every_s", takes::NumberAbove(0), "The time between two writes.",
           Into<&HeartbeatOptions::every_s>()}};
}

std::shared_ptr<Callback> ReadHeartbeat(const Field& field,
                                        const CallbackContext& context) {
  HeartbeatOptions options;
  ReadSettings(field, HeartbeatSettings(), options);
  return std::make_shared<Heartbeat>(
      options.file.empty()
          ? context.dir / "heartbeat.json"
          : context.base_dir / ExpandSetting(field.Get("file"), ExpandPath),
      options.every_s);
}

struct InjectorOptions {
  double every_s = 0;
  std::string target = "trial";
};

SettingList InjectorSettings() {
  return {{.name = "every_s",
           .type = takes::NumberAbove(0),
           .help = "The time between two kills.",
           .target = Into<&InjectorOptions::every_s>(),
           .required = true},
          {"target", takes::OneOf("trial|worker"), "What is killed.",
           Into<&InjectorOptions::target>()}};
}

std::shared_ptr<Callback> ReadInjector(const Field& field,
                                       const CallbackContext& context) {
  InjectorOptions options;
  ReadSettings(field, InjectorSettings(), options);
  return std::make_shared<FailureInjector>(
      options.every_s,
      options.target == "worker" ? wire::StopRequest::KILL_WORKER
                                 : wire::StopRequest::KILL_PROCESS,
      context.seed);
}

// A built-in callback. `read` is given no key but those of `settings`.
struct CallbackType {
  const char* name;
  std::shared_ptr<Callback> (*read)(const Field&, const CallbackContext&);
  SettingList (*settings)() = nullptr;
};

constexpr std::array kCallbacks = {
    CallbackType{"heartbeat", ReadHeartbeat, HeartbeatSettings},
    CallbackType{"inject_failures", ReadInjector, InjectorSettings},
};

Variants CallbackVariants() { return VariantsOf(kCallbacks); }

}  // namespace

SettingList CallbackSettings() {
  return {{"callbacks", takes::NameOrChoice(CallbackVariants).List(),
           "Built-in callbacks."}};
}

std::vector<std::shared_ptr<Callback>> ReadCallbacks(
    const Field& list, const CallbackContext& context) {
  std::vector<std::shared_ptr<Callback>> callbacks;
  for (const Field& options : list.Items()) {
    const CallbackType& type =
        kCallbacks[ReadVariant(options, CallbackVariants())];
    callbacks.push_back(type.read(options, context));
  }
  return callbacks;
}

}  // namespace tune::internal
