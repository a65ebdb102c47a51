#ifndef TUNE_OS_PRIVATE_DIR_H_
#define TUNE_OS_PRIVATE_DIR_H_

#include "os/file.h"

namespace tune::internal {

// A temporary folder for sockets: only this user may enter it, and its path is
// short. Making one also removes those that killed processes left.
class PrivateDir {
 public:
  PrivateDir();
  PrivateDir(const PrivateDir&) = delete;
  PrivateDir& operator=(const PrivateDir&) = delete;
  ~PrivateDir();

  const Path& path() const { return path_; }

 private:
  Path path_;
  Fd lock_;
};

}  // namespace tune::internal

#endif  // TUNE_OS_PRIVATE_DIR_H_
