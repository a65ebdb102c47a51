// A stored snapshot's uploads.json: the keys of all that its record names.
#ifndef TUNE_UPLOAD_MANIFEST_H_
#define TUNE_UPLOAD_MANIFEST_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "upload/receipts.h"

namespace tune::internal {

using ItemKeys = std::map<UploadItem, StoreKey>;

// The manifest that the Uploader keeps from round to round, on its thread. The
// text is kept too, in pages, so that a write formats only what has changed.
class Manifest {
 public:
  // Whether a snapshot's folder has one. It is uploaded last.
  static bool IsIn(const Path& snapshot);
  static ItemKeys Read(const Path& snapshot);

  void Write(const Path& snapshot);

  // Null if it does not name the item.
  const StoreKey* Find(const UploadItem& item) const;
  bool Names(const StoreKey& key) const;
  ItemKeys OfTrial(TrialId trial) const;
  // Replaces all that it names of the trial.
  void SetTrial(TrialId trial, ItemKeys keys);

 private:
  ItemKeys keys_;
  std::map<int64_t, std::string> pages_;
  std::set<int64_t> outdated_pages_;
};

}  // namespace tune::internal

#endif  // TUNE_UPLOAD_MANIFEST_H_
