#ifndef TUNE_TOOLS_TUNECTL_DETACH_H_
#define TUNE_TOOLS_TUNECTL_DETACH_H_

#include <functional>

#include "head/head.h"

namespace tune::internal {

// `run --detach`: calls `run` in a child, and returns an exit status in both
// processes: in this one as soon as the run has started. Call it before any
// thread is made.
int RunDetached(const std::function<void(const HeadOptions::OnStart&)>& run,
                bool quiet);

}  // namespace tune::internal

#endif  // TUNE_TOOLS_TUNECTL_DETACH_H_
