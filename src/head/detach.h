// A run that outlives the process which asks for it. Its head is a child in a
// session of its own, with a pipe to the parent as its standard error. Once the
// run has started or has been refused, the child writes a NUL and the outcome
// there, and lets go of the pipe.
#ifndef TUNE_HEAD_DETACH_H_
#define TUNE_HEAD_DETACH_H_

#include <sys/types.h>

#include <functional>
#include <vector>

#include "head/head.h"
#include "os/file.h"

namespace tune::internal {

// In the child: calls `run`, which is to pass its argument on to RunHead, and
// returns an exit status. Until the start, the parent's end interrupts it.
int ServeDetached(const std::function<void(const HeadOptions::OnStart&)>& run);

// In the parent: passes on the child's messages, and returns the experiments'
// folders once their run has started. Throws what the child met before that.
std::vector<Path> AwaitDetachedStart(pid_t child, const Fd& from_child);

}  // namespace tune::internal

#endif  // TUNE_HEAD_DETACH_H_
