// RunOptions::detach. The head is this program started again, in which
// tune::Init finds the experiments in a file and runs them.
#ifndef TUNE_API_DETACHED_RUN_H_
#define TUNE_API_DETACHED_RUN_H_

#include <optional>
#include <vector>

#include "base/text.h"
#include "os/file.h"
#include "tune/tune.h"

namespace tune::internal {

struct DetachedRun {
  std::vector<Experiment> experiments;
  RunOptions options;
};

// For tune::Init. Remembers the program's arguments, and gives the run that
// this process was started for, if it was.
std::optional<DetachedRun> FindDetachedRun(Strings arguments);

// Returns the experiments' folders once their run has started.
std::vector<Path> StartDetachedRun(const DetachedRun& run);

}  // namespace tune::internal

#endif  // TUNE_API_DETACHED_RUN_H_
