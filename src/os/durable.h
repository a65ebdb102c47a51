// Changes to folders that survive a loss of power once the call has returned.
#ifndef TUNE_OS_DURABLE_H_
#define TUNE_OS_DURABLE_H_

#include "os/file.h"

namespace tune::internal {

// As MakeDirs, and syncs the name of each folder that it makes.
void MakeDirsDurably(const Path& path);

}  // namespace tune::internal

#endif  // TUNE_OS_DURABLE_H_
