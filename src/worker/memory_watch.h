#ifndef TUNE_WORKER_MEMORY_WATCH_H_
#define TUNE_WORKER_MEMORY_WATCH_H_

#include <sys/types.h>

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "os/descendants.h"
#include "os/oom_kills.h"
#include "worker/tree_memory.h"

namespace tune::internal {

// Samples the memory of a worker's trial processes many times a second, on
// threads of its own. One look at /proc serves all trials, so a short trial
// costs next to nothing. A worker owns one. Thread-safe.
class MemoryWatch {
 public:
  struct Target {
    pid_t keeper = 0;
    bool has_gpus = false;
    int64_t limit = 0;  // In bytes; 0 for none.
    // Called on the watch's thread, with the bytes in use, at each sample that
    // is over the limit.
    std::function<void(int64_t)> on_excess = nullptr;
  };
  struct Findings {
    int64_t peak = 0;
    std::optional<int64_t> gpu_peak = std::nullopt;
    bool has_had_children = false;
    double last_seen = 0;  // When the program was last alive, by SteadyTime.
  };

  using Id = int64_t;

  explicit MemoryWatch(bool has_gpus);

  Id Add(Target target);
  void Remove(Id id);
  Findings FindingsOf(Id id);
  // A keeper's descendants as of the last sample, or with `afresh` as of now.
  std::vector<pid_t> ProcessesOf(pid_t keeper, bool afresh);

  // As in OomKills, by SteadyTime.
  bool AnyOomKillSince(double time);
  bool ClaimOomKillSince(double time);

 private:
  struct Tree {
    const Target target;
    TreeMemory memory;  // Only for the thread that samples it.
    Findings findings = {};
  };

  void WatchMemory(const std::stop_token& stop);
  // Returns the seconds until the next is due. Lets go of `lock` meanwhile.
  double SampleMemory(std::unique_lock<std::mutex>& lock);
  void SampleGpus();

  std::mutex mutex_;
  std::map<Id, std::shared_ptr<Tree>> trees_;
  Id next_id_ = 0;
  Descendants descendants_;
  OomKills oom_kills_;
  bool has_had_limits_ = false;
  std::condition_variable_any first_limit_;
  std::jthread memory_thread_;
  std::jthread gpu_thread_;  // NVML can be slow, and must not delay limits.
};

}  // namespace tune::internal

#endif  // TUNE_WORKER_MEMORY_WATCH_H_
