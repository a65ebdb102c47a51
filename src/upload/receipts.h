// Which of an experiment's things are whole in its store, and under which keys.
#ifndef TUNE_UPLOAD_RECEIPTS_H_
#define TUNE_UPLOAD_RECEIPTS_H_

#include <optional>
#include <string>
#include <vector>

#include "model/types.h"
#include "upload/store.h"

namespace tune::internal {

// A checkpoint, or a trial's other files, as one object to upload. Its name is
// also that of its receipt.
struct UploadItem {
  static UploadItem Of(CheckpointId id, const std::string& digest) {
    return {id.trial, id.index, digest};
  }
  // A trial's logs and own files, as they were after so many attempts.
  static UploadItem FilesOf(TrialId trial, int64_t attempts) {
    return {trial, attempts, ""};
  }
  static std::optional<UploadItem> Named(const std::string& name);
  // Whether NewKey could have given this name.
  static bool IsNameInStore(const std::string& name);

  std::string Name() const;
  // With a random part, so that no key is ever written twice.
  StoreKey NewKey() const;
  bool is_checkpoint() const { return !digest.empty(); }
  auto operator<=>(const UploadItem&) const = default;

  TrialId trial = 0;
  int64_t number = 0;
  std::string digest;
};

// An experiment's receipts. Each is a small file in its folder, which says that
// an item is whole in the store and holds its key. Thread-safe; the state is
// all on the disk, so any part of the head may make one of these.
class Receipts {
 public:
  explicit Receipts(Path experiment) : experiment_(std::move(experiment)) {}

  Path dir() const { return experiment_ / "uploads"; }
  Path FileOf(const UploadItem& item) const { return dir() / item.Name(); }

  // Makes dir() durably, if it is missing.
  void MakeDir() const;
  // Synced, as it may be all that leads to a checkpoint. The first one stands.
  void Add(const UploadItem& item, const StoreKey& key) const;
  std::optional<StoreKey> Find(const UploadItem& item) const;
  std::vector<UploadItem> List() const;
  // Those that this process has added since the last call, without a listing.
  std::vector<UploadItem> TakeNew() const;
  void Remove(const UploadItem& item) const;

  // A worker is uploading it. The promise lapses, as the worker may be lost.
  void Promise(const UploadItem& item, int64_t bytes) const;
  void Withdraw(const UploadItem& item) const;
  bool IsPromised(const UploadItem& item) const;

 private:
  Path PromiseFile(const UploadItem& item) const;

  Path experiment_;
};

// Makes the folder `to`. Throws DamagedError unless it has the digest.
void FetchCheckpoint(Store& store, const StoreKey& key, const UploadItem& item,
                     const Path& to);
// Brings a checkpoint from the store into the experiment's folder.
void RecallCheckpoint(Store& store, const StoreKey& key, const UploadItem& item,
                      const Path& experiment);

}  // namespace tune::internal

#endif  // TUNE_UPLOAD_RECEIPTS_H_
