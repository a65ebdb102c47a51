#ifndef TUNE_OS_OOM_KILLS_H_
#define TUNE_OS_OOM_KILLS_H_

#include <cstdint>
#include <deque>
#include <optional>

#include "os/file.h"

namespace tune::internal {

// Notes when the kernel kills a process for lack of memory in this process's
// cgroup, or on the machine if no cgroup counts that. The kernel does not say
// which process it was, so each kill is claimed by one that died then. Times
// are on any one steady clock. Not thread-safe.
class OomKills {
 public:
  // /proc and /sys are looked for under `root`. Earlier kills do not count.
  explicit OomKills(const Path& root = "/");

  // Takes the kills since the last call to have happened now.
  void Look(double now);
  // Whether there is an unclaimed kill from that time or later.
  bool AnySince(double time) const;
  // The same, and claims it.
  bool ClaimSince(double time);

 private:
  Path counter_;
  std::optional<int64_t> count_;
  std::deque<double> unclaimed_;  // The oldest first.
};

}  // namespace tune::internal

#endif  // TUNE_OS_OOM_KILLS_H_
