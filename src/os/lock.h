// Advisory locks that the kernel frees when their holders die.
#ifndef TUNE_OS_LOCK_H_
#define TUNE_OS_LOCK_H_

#include <optional>
#include <string>

#include "os/file.h"

namespace tune::internal {

// An exclusive lock on a file that names its owner, and goes away with it.
class OwnerLock {
 public:
  // Nothing if another holds it.
  static std::optional<OwnerLock> TryTake(const Path& path,
                                          const std::string& owner);

  // What the present holder wrote, if there is one. Takes no lock.
  static std::optional<std::string> Owner(const Path& path);

  OwnerLock(OwnerLock&&) = default;
  OwnerLock& operator=(OwnerLock&&) = default;
  ~OwnerLock();

  // Makes the file stay, with this text in it, when the lock is freed. A short
  // text takes no more room than the owner's did, so this works on a full disk.
  void LeaveBehind(const std::string& text);

 private:
  OwnerLock(Path path, Fd fd) : path_(std::move(path)), fd_(std::move(fd)) {}

  Path path_;
  Fd fd_;
  bool stays_ = false;
};

// Locks `fd` unless another open file does. Children that inherit the
// descriptor hold the lock with it.
bool TryLock(const Fd& fd, const Path& path);

// Opens and locks a file, however long that takes. Calls `on_delay` once if it
// takes more than a moment.
Fd AwaitLock(const Path& path, const std::function<void()>& on_delay);

}  // namespace tune::internal

#endif  // TUNE_OS_LOCK_H_
