// Trial processes, which may outlast an attempt to serve another.
#ifndef TUNE_WORKER_PROCESS_POOL_H_
#define TUNE_WORKER_PROCESS_POOL_H_

#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "base/text.h"
#include "os/kept_process.h"
#include "worker/gpu_claims.h"
#include "worker/launch.h"
#include "worker/trial_socket.h"

namespace tune::internal {

// Has trial processes run on this process's terminal, for `tunectl debug`.
struct Foreground {
  Strings under;  // In front of rank 0's command.
  bool reads_output =
      false;  // Results come from it, so it must pass the worker.
  std::function<void(int status)> on_exit;  // As waitpid gives it.
};

// What a process has used for its earlier attempts. A UsageMeter keeps it.
struct ProcessHistory {
  bool has_served = false;
  bool has_had_children = false;
  double cpu_s = 0;
  int64_t peak_memory = 0;
  int64_t resident = 0;  // When the last of them ended.
};

// A trial's process with its socket. An AttemptRunner or the pool owns it.
struct TrialProcess {
  TrialProcess(EventLoop& loop, const Launch& launch,
               const TrialRuntime& runtime, int keeper_lock,
               const Path& socket_path,
               const std::optional<Foreground>& foreground);

  // Set by whoever owns the process now.
  std::function<void(pid_t)> on_started;
  std::function<void(bool is_stderr, std::string_view text)> on_output;
  std::function<void()> on_input;  // The socket may have a line.
  std::function<void()> on_ended;

  const std::string reuse_key;
  // The connection whose `finish` is unanswered, between two attempts.
  std::optional<int64_t> idle_on;
  EventLoop::Subscription deadline;
  ProcessHistory history;
  GpuClaims::Holds gpu_claims;  // It may hold their memory while it is idle.
  TrialSocket socket;
  KeptProcess process;
};

// Starts a worker's trial processes, and holds those that no attempt owns: idle
// ones, and evicted ones until they have ended. For the worker's loop only.
class ProcessPool {
 public:
  ProcessPool(EventLoop& loop, const TrialRuntime& runtime,
              std::optional<Foreground> foreground = std::nullopt)
      : loop_(loop), runtime_(runtime), foreground_(std::move(foreground)) {}

  // An idle process that suits, else a new one. Null while idle processes that
  // do not suit are leaving, as they may hold what the new one needs: ask
  // again. With `may_queue`, also null while descriptors are short and another
  // attempt's process will free some.
  std::unique_ptr<TrialProcess> Acquire(const Launch& launch, int keeper_lock,
                                        bool may_queue);
  // Whether Acquire has ever been null for want of descriptors.
  bool lacks_descriptors() const { return lacks_descriptors_; }
  // Takes a process that has ended, or that has `idle_on` set for reuse.
  void Release(std::unique_ptr<TrialProcess> process);
  void EvictIdle();

  // Frees the processes that have ended; call it outside their handlers. True
  // if an Acquire that was null may now succeed.
  bool RemoveEnded();
  bool empty() const { return idle_.empty() && evicted_.empty(); }

 private:
  EventLoop& loop_;
  const TrialRuntime& runtime_;
  const std::optional<Foreground> foreground_;
  int64_t next_socket_ = 0;
  int lent_ = 0;  // How many processes attempts own.
  bool lacks_descriptors_ = false;
  bool has_taken_back_ = false;  // Since the last RemoveEnded.
  std::vector<std::unique_ptr<TrialProcess>> idle_;
  std::vector<std::unique_ptr<TrialProcess>> evicted_;
};

}  // namespace tune::internal

#endif  // TUNE_WORKER_PROCESS_POOL_H_
