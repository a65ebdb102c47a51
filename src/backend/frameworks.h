// The environment variables by which each framework's ranks find each other.
#ifndef TUNE_BACKEND_FRAMEWORKS_H_
#define TUNE_BACKEND_FRAMEWORKS_H_

#include <optional>
#include <string>

#include "tune/backend.h"

namespace tune::internal {

// The built-in back end of this name: "torch", "tensorflow" or "horovod".
// Nothing for those that need no variables.
std::optional<Backend> FrameworkBackend(const std::string& name);

// The Python source of the key-value store at which Horovod's ranks meet.
std::string HorovodStoreProgram();

}  // namespace tune::internal

#endif  // TUNE_BACKEND_FRAMEWORKS_H_
