// Trial processes, which may outlast an attempt to serve another.
#ifndef TUNE_WORKER_PROCESS_POOL_H_
#define TUNE_WORKER_PROCESS_POOL_H_

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "os/kept_process.h"
#include "worker/launch.h"
#include "worker/trial_socket.h"

namespace tune::internal {

struct TrialProcess {
  TrialProcess(EventLoop& loop, const Launch& launch,
               const TrialRuntime& runtime, int keeper_lock,
               const Path& socket_path);

  // Set by whoever owns the process now. `changed` follows input and the end.
  std::function<void(pid_t)> started = [](pid_t) {};
  std::function<void(bool is_stderr, std::string_view text)> output;
  std::function<void()> changed;

  const std::string reuse_key;
  // The connection whose `finish` is unanswered, between two attempts.
  std::optional<int64_t> finished;
  EventLoop::Subscription deadline;
  TrialSocket socket;
  KeptProcess process;
};

// Holds the processes that no attempt owns.
class ProcessPool {
 public:
  ProcessPool(EventLoop& loop, const TrialRuntime& runtime)
      : loop_(loop), runtime_(runtime) {}

  // An idle process that suits, else a new one. Null while idle processes that
  // do not suit are leaving, as they may hold what the new one needs: ask
  // again.
  std::unique_ptr<TrialProcess> Acquire(const Launch& launch, int keeper_lock);
  // Takes a process that has ended, or that is `finished` and can be reused.
  void Release(std::unique_ptr<TrialProcess> process);
  void EvictIdle();

  // Frees the processes that have ended; call it outside their handlers. True
  // if the last of those that were leaving has.
  bool Sweep();
  bool empty() const { return idle_.empty() && leaving_.empty(); }

 private:
  EventLoop& loop_;
  const TrialRuntime& runtime_;
  int64_t next_socket_ = 0;
  std::vector<std::unique_ptr<TrialProcess>> idle_;
  std::vector<std::unique_ptr<TrialProcess>> leaving_;
};

}  // namespace tune::internal

#endif  // TUNE_WORKER_PROCESS_POOL_H_
