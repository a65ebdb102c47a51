#include "os/durable.h"

#include <vector>

namespace tune::internal {

void MakeDirsDurably(const Path& path) {
  std::vector<Path> parents;
  std::error_code error;
  for (Path part = absolute(path);
       !exists(part, error) && part != part.parent_path();) {
    part = part.parent_path();
    parents.push_back(part);
  }
  MakeDirs(path);
  for (const Path& parent : parents) {
    try {
      Sync(parent);
    } catch (const SystemError& failure) {
      // A folder that the user may write to but not list cannot be synced.
      if (failure.code() != EACCES) throw;
    }
  }
}

}  // namespace tune::internal
