#ifndef TUNE_HEAD_FOLDER_H_
#define TUNE_HEAD_FOLDER_H_

#include <optional>

#include "json/json.h"
#include "os/lock.h"
#include "record/owner.h"
#include "report/screen.h"

namespace tune::internal {

// The settings of the experiment in `dir`, if there is one. Throws InputError
// if the folder holds something else.
std::optional<Json> StoredSettingsIn(const Path& dir);

// Throws InputError, naming the owner, if a head runs the experiment in `dir`.
void RefuseIfOwned(const Path& dir);

// An experiment's folder while this head owns it.
class Folder {
 public:
  // Makes it if need be, and waits until no trial process of an earlier head is
  // left.
  Folder(Path dir, const Owner& owner, Screen& screen);
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  const Path& dir() const { return dir_; }
  int keeper_lock() const { return keeper_lock_.get(); }

 private:
  Path dir_;
  std::optional<OwnerLock> lock_;
  Fd keeper_lock_;
};

}  // namespace tune::internal

#endif  // TUNE_HEAD_FOLDER_H_
