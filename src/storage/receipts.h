// Which of an experiment's things are whole in its store, and under which keys.
#ifndef TUNE_STORAGE_RECEIPTS_H_
#define TUNE_STORAGE_RECEIPTS_H_

#include <optional>
#include <string>

#include "model/words.h"
#include "storage/store.h"

namespace tune::internal {

// What a receipt is for. Its name is the receipt's file name.
struct Subject {
  static Subject Of(CheckpointId id, const std::string& digest) {
    return {id.trial, id.index, digest};
  }
  // A trial's logs and own files, as they were after so many attempts.
  static Subject FilesOf(TrialId trial, int64_t attempts) {
    return {trial, attempts, ""};
  }
  static std::optional<Subject> Named(const std::string& name);
  // Whether NewKey could have given this name.
  static bool IsNameInStore(const std::string& name);

  std::string Name() const;
  // With a random part, so that no key is ever written twice.
  StoreKey NewKey() const;
  bool is_checkpoint() const { return !digest.empty(); }
  auto operator<=>(const Subject&) const = default;

  TrialId trial = 0;
  int64_t number = 0;
  std::string digest;
};

// Small files in the experiment's folder. Thread-safe.
class Receipts {
 public:
  explicit Receipts(Path experiment) : experiment_(std::move(experiment)) {}

  Path dir() const { return experiment_ / "uploads"; }
  Path FileOf(const Subject& subject) const { return dir() / subject.Name(); }

  // Synced, as it may be all that leads to a checkpoint. The first one stands.
  void Add(const Subject& subject, const StoreKey& key) const;
  std::optional<StoreKey> Find(const Subject& subject) const;
  std::vector<Subject> List() const;
  void Remove(const Subject& subject) const;

  // A worker is uploading it. The promise lapses, as the worker may be lost.
  void Promise(const Subject& subject, int64_t bytes) const;
  void Withdraw(const Subject& subject) const;
  bool IsPromised(const Subject& subject) const;

 private:
  Path PromiseFile(const Subject& subject) const;

  Path experiment_;
};

// Makes the folder `to`. Throws DamagedError unless it has the digest.
void FetchCheckpoint(Store& store, const StoreKey& key, const Subject& subject,
                     const Path& to);
// Brings a checkpoint from the store into the experiment's folder.
void RecallCheckpoint(Store& store, const StoreKey& key, const Subject& subject,
                      const Path& experiment);

}  // namespace tune::internal

#endif  // TUNE_STORAGE_RECEIPTS_H_
