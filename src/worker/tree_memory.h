#ifndef TUNE_WORKER_TREE_MEMORY_H_
#define TUNE_WORKER_TREE_MEMORY_H_

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "os/process_usage.h"

namespace tune::internal {

// Follows the memory of one trial's processes from sample to sample. Pages that
// they share count once. Finding those is slow, so it is done only when the
// quick sum, which counts them many times, could pass the peak or the limit.
// Not thread-safe.
class TreeMemory {
 public:
  struct Sample {
    int64_t peak = 0;  // Resident, over all samples so far.
    // The anonymous memory, if that is over the limit.
    std::optional<int64_t> excess = std::nullopt;
    bool program_lives = false;
  };

  // `limit` is in bytes, and 0 for none.
  TreeMemory(pid_t keeper, int64_t limit) : keeper_(keeper), limit_(limit) {}

  // `processes` are the keeper's descendants.
  Sample Measure(const std::vector<pid_t>& processes);

 private:
  bool IsOverLimit(int64_t bytes) const { return limit_ > 0 && bytes > limit_; }
  // The sum of their shares, or nothing if it is not worth the time just now.
  std::optional<Memory> SumOfShares(const std::vector<pid_t>& processes,
                                    Memory quick_sum);

  pid_t keeper_;
  int64_t limit_;
  pid_t program_ = 0;
  int64_t peak_ = 0;
  Memory
      overcount_;  // By how much the quick sum was too high when last checked.
  size_t processes_checked_ = 0;
  double next_check_ = 0;
};

}  // namespace tune::internal

#endif  // TUNE_WORKER_TREE_MEMORY_H_
