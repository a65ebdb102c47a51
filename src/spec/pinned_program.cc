#include "spec/pinned_program.h"

#include <sys/statvfs.h>

#include <vector>

namespace tune::internal {
namespace {

// Links all of `folder` but `except` into `mirror`, or nothing if it has more
// than `most` names.
void LinkNeighbours(const Path& folder, const Path& except, const Path& mirror,
                    size_t most) {
  std::vector<Path> names;
  std::error_code unreadable;
  for (const auto& entry :
       std::filesystem::directory_iterator(folder, unreadable)) {
    if (names.size() >= most) return;
    if (entry.path().filename() != except)
      names.push_back(entry.path().filename());
  }
  for (const Path& name : names) create_symlink(folder / name, mirror / name);
}

}  // namespace

std::optional<Path> PinProgram(const wire::Experiment& deployment,
                               const Path& dir) try {
  // A folder further up that is this crowded, such as /tmp, is no part of the
  // program's installation.
  constexpr size_t kCrowded = 500;
  const Path written = deployment.program().path();
  const Path original = canonical(written.parent_path()) / written.filename();
  Path pinned = dir / original.relative_path();
  create_directories(pinned.parent_path());
  struct statvfs disk {};
  if (deployment.kind() == wire::Experiment::LINKED) {
    create_symlink(std::filesystem::canonical("/proc/self") / "exe", pinned);
  } else if (statvfs(dir.c_str(), &disk) == 0 &&
             (disk.f_flag & ST_NOEXEC) == 0) {
    copy_file(original, pinned);
    // A large program's fingerprint is its size and time.
    last_write_time(pinned, last_write_time(original));
  } else {
    return std::nullopt;
  }
  for (Path part = original; part.has_relative_path();
       part = part.parent_path()) {
    LinkNeighbours(part.parent_path(), part.filename(),
                   (dir / part.relative_path()).parent_path(),
                   part == original ? SIZE_MAX : kCrowded);
  }
  return pinned;
} catch (const std::filesystem::filesystem_error&) {
  RemoveTree(dir);
  return std::nullopt;
}

}  // namespace tune::internal
