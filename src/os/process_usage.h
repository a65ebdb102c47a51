// What /proc tells of a living process's use of the machine. Memory is in
// bytes. Any thread may call these, and a process that has gone is no error.
#ifndef TUNE_OS_PROCESS_USAGE_H_
#define TUNE_OS_PROCESS_USAGE_H_

#include <sys/types.h>

#include <cstdint>
#include <optional>

namespace tune::internal {

struct Memory {
  int64_t resident = 0;
  // What the kernel cannot drop and read again from a file: the heap, stacks
  // and shared memory, whether resident or swapped out.
  int64_t anonymous = 0;

  bool operator==(const Memory&) const = default;
};

struct ProcessStatus {
  pid_t parent = 0;
  Memory memory;  // Pages that it shares with others count in full.
  int64_t peak_resident = 0;
};

// Quick. Nothing once the process has begun to exit.
std::optional<ProcessStatus> ReadProcessStatus(pid_t pid);

// Counts a page that N processes share as 1/N of a page. The kernel walks all
// the process's pages for this, which takes some milliseconds for each GB.
Memory ReadMemoryShare(pid_t pid);

// Lowers `peak_resident` to what is resident now.
void ResetPeakResident(pid_t pid);

// Of all its threads, and of the children that it has waited for.
double ReadCpuSeconds(pid_t pid);

// 0 for a process that has none, or one outside this container.
std::optional<pid_t> ReadParent(pid_t pid);

}  // namespace tune::internal

#endif  // TUNE_OS_PROCESS_USAGE_H_
