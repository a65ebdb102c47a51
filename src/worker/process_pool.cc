#include "worker/process_pool.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "os/this_process.h"

namespace tune::internal {
namespace {

ProgramLine FullProgramLine(const Launch& launch, const TrialRuntime& runtime,
                            const Path& socket,
                            const std::optional<Foreground>& foreground) {
  ProgramLine line = runtime.Complete(launch.line);
  line.environment["TUNE_SOCKET"] = socket;
  for (const auto& [name, value] : launch.description["environment"].items()) {
    if (value.is_string()) line.environment[name] = value;
  }
  if (foreground && launch.description["rank"] == 0) {
    line.arguments.insert(line.arguments.begin(), foreground->under.begin(),
                          foreground->under.end());
  }
  return line;
}

KeptProcess::Setting KeeperSetting(
    const Launch& launch, const TrialRuntime& runtime, int lock,
    const std::optional<Foreground>& foreground) {
  if (!foreground) return {.keeper = runtime.keeper(), .lock = lock};
  return {.keeper = runtime.keeper(),
          .input = launch.description["rank"] == 0 ? STDIN_FILENO : -1,
          .shares_terminal = true,
          .shares_output = !foreground->reads_output};
}

// A handler may hand the process on, and so replace itself.
template <typename Handler, typename... Values>
void CallCopy(const Handler& handler, Values... values) {
  const Handler copy = handler;  // NOLINT(performance-*)
  copy(values...);
}

bool HasEnded(const std::unique_ptr<TrialProcess>& process) {
  return process->process.ended();
}

}  // namespace

TrialProcess::TrialProcess(EventLoop& loop, const Launch& launch,
                           const TrialRuntime& runtime, int keeper_lock,
                           const Path& socket_path,
                           const std::optional<Foreground>& foreground)
    : reuse_key(launch.reuse_key),
      socket(loop, socket_path, [this] { CallCopy(on_input); }),
      process(loop, FullProgramLine(launch, runtime, socket_path, foreground),
              KeeperSetting(launch, runtime, keeper_lock, foreground),
              {.started = [this](pid_t pid) { CallCopy(on_started, pid); },
               .output =
                   [this](bool is_stderr, std::string_view text) {
                     CallCopy(on_output, is_stderr, text);
                   },
               .ended =
                   [this, &foreground] {
                     if (foreground) foreground->on_exit(process.status());
                     CallCopy(on_ended);
                   }}) {}

std::unique_ptr<TrialProcess> ProcessPool::Acquire(const Launch& launch,
                                                   int keeper_lock,
                                                   bool may_queue) {
  const auto suits = std::ranges::find_if(idle_, [&](const auto& process) {
    return process->reuse_key == launch.reuse_key && !HasEnded(process);
  });
  if (suits != idle_.end()) {
    std::unique_ptr<TrialProcess> process = std::move(*suits);
    idle_.erase(suits);
    ++lent_;
    return process;
  }
  EvictIdle();
  if (!std::ranges::all_of(evicted_, HasEnded)) return nullptr;
  // For starting it, for connections that trials have yet to open, and for the
  // files that this process writes.
  constexpr int kDescriptorsToSpare = 24;
  if (may_queue && lent_ > 0 && !HasFreeDescriptors(kDescriptorsToSpare)) {
    lacks_descriptors_ = true;
    return nullptr;
  }
  auto process = std::make_unique<TrialProcess>(
      loop_, launch, runtime_, keeper_lock,
      runtime_.dir() / std::to_string(next_socket_++), foreground_);
  ++lent_;
  return process;
}

void ProcessPool::Release(std::unique_ptr<TrialProcess> process) {
  process->on_started = [](pid_t) {};
  process->on_input = [] {};
  process->on_ended = [] {};
  process->deadline.reset();
  process->process.HoldOutput(false);
  idle_.push_back(std::move(process));
  --lent_;
  has_taken_back_ = true;
}

void ProcessPool::EvictIdle() {
  constexpr double kTimeToExit = 1;
  for (auto& process : std::exchange(idle_, {})) {
    if (!HasEnded(process)) {
      process->socket.Reply(*process->idle_on, R"({"type":"exit"})");
      process->deadline =
          loop_.After(kTimeToExit, [&kept = process->process] { kept.Kill(); });
    }
    evicted_.push_back(std::move(process));
  }
}

bool ProcessPool::RemoveEnded() {
  std::erase_if(idle_, HasEnded);
  const bool has_freed =
      std::exchange(has_taken_back_, false) && lacks_descriptors_;
  return (std::erase_if(evicted_, HasEnded) > 0 && evicted_.empty()) ||
         has_freed;
}

}  // namespace tune::internal
