// Settings of this process and its threads.
#ifndef TUNE_OS_THIS_PROCESS_H_
#define TUNE_OS_THIS_PROCESS_H_

#include <sys/types.h>

namespace tune::internal {

// The kernel's number for the calling thread. glibc has gettid only from 2.30
// on.
pid_t ThreadId();

// Raises the soft limit, as each trial takes five descriptors.
void AllowManyOpenFiles();

// Whether this process could open so many more files now.
bool HasFreeDescriptors(int count);

// Lowers the calling thread's priority, for work that no trial waits for.
void YieldToOtherThreads();

// Otherwise the buffers of a transfer go back to the kernel, and are faulted in
// again, for every chunk. It would change a user's program too, so the library
// never does it.
void KeepFreedMemoryAtHand();

}  // namespace tune::internal

#endif  // TUNE_OS_THIS_PROCESS_H_
