#ifndef TUNE_HEAD_WATCH_H_
#define TUNE_HEAD_WATCH_H_

#include <functional>
#include <string>

#include "os/file.h"

namespace tune::internal {

// `tunectl watch`: shows on standard error what the run's own console shows,
// from the record alone. Returns once the run has ended, or `patient` says no.
void WatchRun(const Path& dir, const std::function<bool()>& patient);

// Such as "mlp: running as process 4711 on alpha", or "mlp: finished".
std::string DescribeRun(const Path& dir);

}  // namespace tune::internal

#endif  // TUNE_HEAD_WATCH_H_
