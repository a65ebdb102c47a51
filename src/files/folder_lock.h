#ifndef TUNE_FILES_FOLDER_LOCK_H_
#define TUNE_FILES_FOLDER_LOCK_H_

#include <optional>
#include <string>
#include <utility>

#include "json/json.h"
#include "log/screen.h"
#include "os/lock.h"
#include "record/heartbeat.h"
#include "record/owner.h"

namespace tune::internal {

// The settings of the experiment in `dir`, if there is one. Throws InputError
// if the folder holds something else.
std::optional<Json> StoredSettingsIn(const Path& dir);

// Throws InputError, naming the owner, if a head runs the experiment in `dir`.
void RefuseIfOwned(const Path& dir);

// Keeps other heads out of an experiment's folder, and clears its work folder
// at both ends. The head holds one for each experiment, for the whole run.
class FolderLock {
 public:
  // Makes it if need be, and waits until no trial process of an earlier head is
  // left. With `keeps_transfers`, the work folder keeps what workers have sent
  // and will not send again, for a head that adopts their trials.
  FolderLock(Path dir, const Owner& owner, Screen& screen,
             bool keeps_transfers = false);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

  const Path& dir() const { return dir_; }
  int keeper_lock() const { return keeper_lock_.get(); }

  // Why the run has failed, for `status` to give once the lock is freed. The
  // last head's reason stands until this is called.
  void set_failure(std::optional<std::string> reason) {
    failure_ = std::move(reason);
  }

  // No trial outlives this head.
  void DropTransfers() { keeps_transfers_ = false; }

 private:
  void PrepareWorkDir(Screen& screen);
  void ClearWorkDir();

  Path dir_;
  bool keeps_transfers_;
  std::optional<std::string> failure_;
  std::optional<Heartbeat> heartbeat_;  // Outlives the lock.
  std::optional<OwnerLock> lock_;
  Fd keeper_lock_;
};

}  // namespace tune::internal

#endif  // TUNE_FILES_FOLDER_LOCK_H_
