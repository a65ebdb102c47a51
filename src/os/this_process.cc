#include "os/this_process.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

namespace tune::internal {

pid_t ThreadId() { return static_cast<pid_t>(syscall(SYS_gettid)); }

void AllowManyOpenFiles() {
  // No higher, as some programs close every descriptor up to the limit.
  constexpr rlim_t kMany = 65536;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= kMany) return;
  limit.rlim_cur = std::min(limit.rlim_max, kMany);
  setrlimit(RLIMIT_NOFILE, &limit);
}

bool HasFreeDescriptors(int count) {
  // The lowest numbers are handed out first, so free ones are soon found.
  for (int fd = getdtablesize() - 1; fd >= 0 && count > 0; --fd) {
    if (fcntl(fd, F_GETFD) < 0) --count;
  }
  return count == 0;
}

void YieldToOtherThreads() {
  // It keeps a tenth of a busy core.
  constexpr int kNicer = 10;
  setpriority(PRIO_PROCESS, ThreadId(),
              getpriority(PRIO_PROCESS, ThreadId()) + kNicer);
}

void KeepFreedMemoryAtHand() {
  mallopt(M_MMAP_THRESHOLD, 2 << 20);
  mallopt(M_TRIM_THRESHOLD, 16 << 20);
  // Each arena keeps that much, and by default there are eight for each core.
  mallopt(M_ARENA_MAX, 3);
}

}  // namespace tune::internal
