#ifndef TUNE_FILES_PARAMS_H_
#define TUNE_FILES_PARAMS_H_

#include "os/file.h"

namespace tune::internal {

// Makes each started trial's params.json hold its last attempt's config again.
// Workers do not sync that file, so a loss of power can take it. Call this
// before any attempt starts.
void RestoreParamsFiles(const Path& experiment);

}  // namespace tune::internal

#endif  // TUNE_FILES_PARAMS_H_
