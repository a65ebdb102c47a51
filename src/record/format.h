// The record's file and its version. docs/storage.md describes the tables.
#ifndef TUNE_RECORD_FORMAT_H_
#define TUNE_RECORD_FORMAT_H_

#include "record/database.h"

namespace tune::internal {

// Raise it with any change that an earlier release could not read.
inline constexpr int kFormatVersion = 1;

inline Path RecordPath(const Path& experiment) {
  return experiment / "experiment.db";
}
// Held by the head that runs the experiment.
inline Path LockPath(const Path& experiment) {
  return experiment / "experiment.lock";
}

void CreateTables(Database& database);
int64_t LastEntryId(Database& database);

// Throws InputError unless this release can read the database at `path`.
void CheckFormat(Database& database, const Path& path);

}  // namespace tune::internal

#endif  // TUNE_RECORD_FORMAT_H_
