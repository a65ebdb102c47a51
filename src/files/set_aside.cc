#include "files/set_aside.h"

#include <cerrno>
#include <cstdio>
#include <mutex>
#include <string>

namespace tune::internal {

Path SetAsideDir(const Path& trial_dir) { return trial_dir / "set_aside"; }

void SetAside(const Path& item, const Path& trial_dir, const Path& name) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (!exists(symlink_status(item))) return;
  const Path first = SetAsideDir(trial_dir) / name;
  MakeDirs(first.parent_path());
  Path target = first;
  for (int copy = 1; exists(symlink_status(target)); ++copy)
    target = first.string() + "." + std::to_string(copy);
  if (std::rename(item.c_str(), target.c_str()) != 0 && errno != ENOENT)
    throw SystemError("set aside", item);
}

void SetAside(const Path& item) {
  SetAside(item, item.parent_path(), item.filename());
}

}  // namespace tune::internal
