#include "os/private_dir.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

#include "os/lock.h"

namespace tune::internal {
namespace {

constexpr std::string_view kPrefix = "tunectl-run.";
constexpr std::string_view kLockName = "alive";

Path ShortTempRoot() {
  // A socket's whole path must fit in 107 bytes.
  constexpr size_t kLongest = 64;
  const char* chosen = std::getenv("TMPDIR");
  const bool usable = chosen != nullptr && chosen[0] == '/' &&
                      std::string_view(chosen).size() <= kLongest &&
                      access(chosen, W_OK) == 0;
  return usable ? chosen : "/tmp";
}

void RemoveAbandoned(const Path& root) {
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(root, error)) {
    const Path& dir = entry.path();
    struct stat info {};
    if (!dir.filename().string().starts_with(kPrefix) ||
        lstat(dir.c_str(), &info) != 0 || !S_ISDIR(info.st_mode) ||
        info.st_uid != geteuid()) {
      continue;
    }
    const Fd lock(open((dir / kLockName).c_str(), O_RDWR | O_CLOEXEC));
    if (lock && TryLock(lock, dir)) RemoveTree(dir);
  }
}

}  // namespace

PrivateDir::PrivateDir() {
  const Path root = ShortTempRoot();
  RemoveAbandoned(root);
  std::string name = root / (std::string(kPrefix) + "XXXXXX");
  if (mkdtemp(name.data()) == nullptr)
    throw SystemError("make a folder in", root);
  path_ = name;
  // Locked before it gets its name, so no one takes the folder for abandoned.
  const Path draft = path_ / "new";
  lock_ = OpenFile(draft, O_RDWR | O_CREAT);
  TryLock(lock_, draft);
  std::filesystem::rename(draft, path_ / kLockName);
}

PrivateDir::~PrivateDir() {
  // The lock goes last: while it stands, a later run can finish the removal.
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(path_, error)) {
    if (entry.path().filename() != kLockName) RemoveTree(entry.path());
  }
  RemoveTree(path_);
}

}  // namespace tune::internal
