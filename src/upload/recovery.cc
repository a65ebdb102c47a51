#include "upload/recovery.h"

#include <fmt/format.h>

#include "files/checkpoints.h"
#include "files/folder_lock.h"
#include "files/layout.h"
#include "record/format.h"
#include "record/reader.h"
#include "upload/manifest.h"
#include "upload/stored_record.h"

namespace tune::internal {
namespace {

// The record takes its place only once the receipts are there, and `trials`
// after it, so a crash leaves a folder that the same command can go on with.
void Install(Store& store, const Path& snapshot, int64_t serial,
             const Path& dir) {
  const Path trials = FreshPath(WorkDir(dir)) / "trials";
  MakeDirs(trials);
  const Receipts receipts(dir);
  RemoveTree(receipts.dir());
  for (const auto& [item, key] : Manifest::Read(snapshot)) {
    receipts.Add(item, key);
    if (!item.is_checkpoint())
      store.Get(key, TrialDir(trials.parent_path(), item.trial));
  }
  SetLastSerial(dir, serial);
  for (const char* suffix : {"-wal", "-shm", "-journal"})
    RemoveTree(RecordPath(dir).string() + suffix);
  Sync(RecordPath(snapshot));
  std::filesystem::rename(RecordPath(snapshot), RecordPath(dir));
  std::filesystem::rename(trials, dir / "trials");
  Sync(dir);
}

bool RecoverRecord(StoreSetting setting, const Path& dir, Screen& screen,
                   bool quiet) {
  // A mistyped address should not take long to show.
  constexpr double kPatienceAtFirst = 5;
  StoreSetting at_first = setting;
  at_first.patience_s = std::min(setting.patience_s, kPatienceAtFirst);
  const auto records = StoredRecord::Among(MakeStore(at_first)->Open());
  if (records.empty()) return false;
  const auto store = MakeStore(setting);
  const Path snapshot = FreshPath(WorkDir(dir));
  const auto record = FetchWhole(*store, records, snapshot);
  if (!record) {
    // The very first was cut short, so there is nothing to resume.
    if (!Manifest::IsIn(snapshot)) return false;
    throw Error("its copy of the record is damaged");
  }
  if (!quiet) {
    screen.Say(fmt::format("fetching {} from {}", dir.string(),
                           setting.upload.prefix));
  }
  Install(*store, snapshot, record->serial, dir);
  return true;
}

ItemKeys OnlyInTheStore(const Path& dir) {
  const Receipts receipts(dir);
  ItemKeys missing;
  RecordReader reader(dir);
  for (const UploadItem& item : receipts.List()) {
    if (!item.is_checkpoint() ||
        exists(CheckpointDir(dir, {item.trial, item.number}))) {
      continue;
    }
    for (const CheckpointSaved& saved : reader.ReadCheckpoints(item.trial)) {
      const Checkpoint& kept = saved.checkpoint;
      if (UploadItem::Of(kept.id, kept.digest) != item) continue;
      if (const auto key = receipts.Find(item)) missing.emplace(item, *key);
    }
  }
  return missing;
}

void RecoverCheckpoints(const StoreSetting& setting, const Path& dir,
                        Screen& screen) {
  const auto store = MakeStore(setting);
  for (const auto& [item, key] : OnlyInTheStore(dir)) {
    try {
      RecallCheckpoint(*store, key, item, dir);
    } catch (const DamagedError& error) {
      // A trial that needs it goes back to an earlier one.
      screen.Say(error.what());
    }
  }
}

}  // namespace

bool RecoverFromStore(const Upload& upload, const Path& dir, bool quiet) {
  Screen screen;
  const FolderLock folder(dir, Owner::ThisProcess(""), screen);
  const StoreSetting setting{upload, WorkDir(dir), upload.timeout_s};
  try {
    const bool fetched =
        !exists(RecordPath(dir)) && RecoverRecord(setting, dir, screen, quiet);
    if (upload.sync_to_head && exists(RecordPath(dir)))
      RecoverCheckpoints(setting, dir, screen);
    return fetched;
  } catch (const InputError&) {
    throw;
  } catch (const std::exception& error) {
    throw Error(fmt::format("cannot read {}: {}", upload.prefix, error.what()));
  }
}

}  // namespace tune::internal
