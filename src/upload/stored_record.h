// Snapshots of the record in the store. Each is a folder with experiment.db and
// the receipts for all that it names.
#ifndef TUNE_UPLOAD_STORED_RECORD_H_
#define TUNE_UPLOAD_STORED_RECORD_H_

#include <optional>
#include <string>
#include <vector>

#include "upload/receipts.h"

namespace tune::internal {

// One snapshot in the store, as its key describes it.
struct StoredRecord {
  // Those among the names, newest first.
  static std::vector<StoredRecord> Among(const Strings& names);
  StoreKey Key() const;

  int64_t serial = 0;
  std::string uuid;    // The experiment's.
  std::string digest;  // Tells a whole one from a part.
};

// The serial of the last snapshot that this folder sent or came from; else 0.
int64_t LastSerial(const Path& experiment);
void SetLastSerial(const Path& experiment, int64_t serial);

// Whether the folder's receipts are for a store with another prefix.
bool LastStoreDiffers(const Path& experiment, const std::string& prefix);
void SetLastStore(const Path& experiment, const std::string& prefix);

// Makes the folder `to` from the first of the records that is whole. If none
// is, leaves the last there.
std::optional<StoredRecord> FetchWhole(Store& store,
                                       const std::vector<StoredRecord>& records,
                                       const Path& to);

}  // namespace tune::internal

#endif  // TUNE_UPLOAD_STORED_RECORD_H_
