#ifndef TUNE_UPLOAD_UPLOADER_H_
#define TUNE_UPLOAD_UPLOADER_H_

#include <atomic>
#include <functional>
#include <future>
#include <mutex>
#include <set>
#include <thread>

#include "upload/manifest.h"
#include "upload/stored_record.h"

namespace tune::internal {

// Keeps an experiment's store in step with its folder, on a thread of its own.
// Each round copies the record, uploads what the copy names and the store
// lacks, uploads the copy, and only then deletes what the copy does not name.
// So the newest whole snapshot can always be resumed. After the first, a round
// looks only at the trials that have new facts or new receipts. The
// experiment's Driver owns it, and calls it on the head's thread.
class Uploader {
 public:
  // Both are called on the uploader's thread.
  struct Handlers {
    std::function<void(const std::string&)> warn;
    // The store holds another history, which this must not overwrite.
    std::function<void(const std::string&)> fail;
  };

  Uploader(const Upload& upload, Path dir, std::string uuid, Handlers handlers);
  ~Uploader();

  // Entries up to this id are committed.
  void Notify(int64_t last_id) { last_id_ = last_id; }
  // Call before removing a checkpoint that the record has dropped. If true, a
  // round may still need it, and removes it afterwards.
  bool TakesOver(CheckpointId id);
  // Runs a last round, and waits for it as long as `patient` holds. Returns
  // what went wrong, if anything.
  std::string Close(const std::function<bool()>& patient);

 private:
  struct Contents;

  std::string Run();
  // Returns the seconds that the record itself took.
  double Round(bool is_last);
  void InspectStore();
  void CollectReceipts();
  Contents ReadChanges(const Path& snapshot);
  ItemKeys SendNamed(const Contents& contents);
  void UpdateManifest(const Contents& contents, const ItemKeys& sent,
                      bool is_last);
  std::optional<StoreKey> Send(const UploadItem& item);
  void Put(const Tree& tree, const StoreKey& key);
  void DeleteUnnamed(bool is_last);
  // Keeps these checkpoints on the disk for the round; without ids, all.
  void Pin(std::optional<std::set<CheckpointId>> ids);

  const Path dir_;
  const std::string uuid_;
  const std::string prefix_;
  const Handlers handlers_;
  const Receipts receipts_;
  std::stop_source closing_;
  std::stop_source abandoned_;
  std::atomic<int64_t> last_id_ = 0;

  std::mutex mutex_;
  std::optional<std::set<CheckpointId>> pinned_{std::in_place};
  std::vector<CheckpointId> taken_over_;

  std::unique_ptr<Store> store_;
  bool inspected_ = false;
  bool has_sent_record_ = false;
  bool cannot_delete_ = false;
  std::string left_out_;  // What the last round could not read.
  // Of these, any part may be in the store.
  std::vector<StoreKey> partial_uploads_;
  int64_t serial_ = 0;
  bool has_listed_receipts_ = false;
  // Ids of the record's entries.
  std::optional<int64_t> copied_id_;  // The last in the copy, if there is one.
  std::optional<int64_t> read_id_;    // The last that ReadChanges has seen.
  int64_t sent_id_ = -1;              // The last in the store.
  Manifest manifest_;
  std::set<TrialId> changed_;  // Their part of the manifest may be out of date.
  // Receipts that the manifest lacks: those that the record may yet name,
  std::set<UploadItem> unnamed_;
  // and those that go, with their objects, once there is a newer snapshot.
  std::set<UploadItem> obsolete_;
  std::vector<StoreKey> stale_;  // Objects without receipts, which go then too.
  std::future<std::string> outcome_;
};

}  // namespace tune::internal

#endif  // TUNE_UPLOAD_UPLOADER_H_
