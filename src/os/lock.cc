#include "os/lock.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace tune::internal {
namespace {

struct flock WholeFile() {
  struct flock range {};
  range.l_type = F_WRLCK;
  range.l_whence = SEEK_SET;
  return range;
}

bool StillNamed(const Fd& fd, const Path& path) {
  struct stat opened {};
  struct stat named {};
  return fstat(fd.get(), &opened) == 0 && stat(path.c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino;
}

// In place, as a block that is freed may not be had again.
bool Overwrite(const Fd& fd, const std::string& text) {
  return pwrite(fd.get(), text.data(), text.size(), 0) == std::ssize(text) &&
         ftruncate(fd.get(), std::ssize(text)) == 0;
}

}  // namespace

bool TryLock(const Fd& fd, const Path& path) {
  struct flock range = WholeFile();
  if (fcntl(fd.get(), F_OFD_SETLK, &range) == 0) return true;
  if (errno == EAGAIN || errno == EACCES) return false;
  throw SystemError("lock", path);
}

Fd AwaitLock(const Path& path, const std::function<void()>& on_delay) {
  constexpr int kPauseMicroseconds = 5000;
  constexpr int kTriesInAMoment = 200;
  Fd fd = OpenFile(path, O_RDWR | O_CREAT);
  for (int64_t tries = 1; !TryLock(fd, path); ++tries) {
    if (tries == kTriesInAMoment) on_delay();
    usleep(kPauseMicroseconds);
  }
  return fd;
}

std::optional<OwnerLock> OwnerLock::TryTake(const Path& path,
                                            const std::string& owner) {
  while (true) {
    Fd fd = OpenFile(path, O_RDWR | O_CREAT);
    if (!TryLock(fd, path)) return std::nullopt;
    // The last owner may have removed the file since it was opened.
    if (!StillNamed(fd, path)) continue;
    OwnerLock lock(path, std::move(fd));
    if (!Overwrite(lock.fd_, owner)) throw SystemError("write", path);
    return lock;
  }
}

std::optional<std::string> OwnerLock::Owner(const Path& path) {
  const Fd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct flock range = WholeFile();
  if (!fd || fcntl(fd.get(), F_OFD_GETLK, &range) != 0 ||
      range.l_type == F_UNLCK) {
    return std::nullopt;
  }
  return TryReadFile(path);
}

void OwnerLock::LeaveBehind(const std::string& text) {
  stays_ = Overwrite(fd_, text);
}

OwnerLock::~OwnerLock() {
  if (fd_ && !stays_) unlink(path_.c_str());
}

}  // namespace tune::internal
