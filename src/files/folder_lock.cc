#include "files/folder_lock.h"

#include <fmt/format.h>

#include "files/layout.h"
#include "os/durable.h"
#include "record/format.h"
#include "record/reader.h"

namespace tune::internal {

std::optional<Json> StoredSettingsIn(const Path& dir) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (fs::exists(RecordPath(dir), error))
    return RecordReader(dir).Note("settings");
  for (Path part = dir; part != part.parent_path(); part = part.parent_path()) {
    if (fs::exists(part, error) && !fs::is_directory(part, error))
      throw InputError(part.string() + " is no folder", "storage");
  }
  if (fs::exists(dir / "experiment.json", error) ||
      (fs::exists(dir / "trials", error) &&
       !fs::is_empty(dir / "trials", error))) {
    throw InputError(
        dir.string() +
            " holds experiment.json or trials but no experiment.db, and a run "
            "would overwrite them. "
            "Choose another `name` or `storage`, or move the folder away",
        "name");
  }
  return std::nullopt;
}

void RefuseIfOwned(const Path& dir) {
  if (const auto owner = Owner::Of(dir)) {
    throw InputError(fmt::format(
        "{} is already being run by {}. `tunectl stop` ends that run",
        dir.string(), owner->Describe()));
  }
}

FolderLock::FolderLock(Path dir, const Owner& owner, Screen& screen,
                       bool keeps_transfers)
    : dir_(std::move(dir)),
      keeps_transfers_(keeps_transfers),
      failure_(FailureOfLastHead(dir_)) {
  MakeDirsDurably(dir_);
  RefuseIfOwned(dir_);
  heartbeat_.emplace(dir_);
  while (!(lock_ = OwnerLock::TryTake(LockPath(dir_), owner.Serialize())))
    RefuseIfOwned(dir_);
  heartbeat_->RemoveEarlierOnes();
  try {
    PrepareWorkDir(screen);
  } catch (const std::exception& error) {
    lock_->LeaveBehind(SerializeFailure(error.what()));
    throw;
  }
}

void FolderLock::PrepareWorkDir(Screen& screen) {
  MakeDirs(WorkDir(dir_));
  const Path keepers = WorkDir(dir_) / "keepers.lock";
  keeper_lock_ = AwaitLock(keepers, [&] {
    screen.Say("waiting for the trial processes of the last run to end");
  });
  ClearWorkDir();
}

void FolderLock::ClearWorkDir() {
  std::error_code error;
  for (const auto& entry :
       std::filesystem::directory_iterator(WorkDir(dir_), error)) {
    const std::string name = entry.path().filename();
    const bool is_transfer =
        name.starts_with("shards-") || name.starts_with("output-");
    if (name != "keepers.lock" && !(keeps_transfers_ && is_transfer))
      RemoveTree(entry.path());
  }
}

FolderLock::~FolderLock() {
  if (keeps_transfers_) {
    ClearWorkDir();
  } else {
    RemoveTree(WorkDir(dir_));
  }
  if (failure_) lock_->LeaveBehind(SerializeFailure(*failure_));
}

}  // namespace tune::internal
