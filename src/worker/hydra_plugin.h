#ifndef TUNE_WORKER_HYDRA_PLUGIN_H_
#define TUNE_WORKER_HYDRA_PLUGIN_H_

#include "os/file.h"

namespace tune::internal {

// Hydra names its output folder by the second, so trials that start together
// would share one. This writes a plugin that moves Hydra's default into the
// trial's folder. Hydra loads it if `dir` is on the PYTHONPATH. An argument
// could not do this, as not every reader of {tune.overrides} is Hydra.
void WriteHydraPlugin(const Path& dir);

}  // namespace tune::internal

#endif  // TUNE_WORKER_HYDRA_PLUGIN_H_
