// The record's file and its version. docs/storage.md describes the tables.
#ifndef TUNE_RECORD_FORMAT_H_
#define TUNE_RECORD_FORMAT_H_

#include "record/database.h"

namespace tune::internal {

// Raise it with the first change after a release that the release could not
// read, and add a step to migrate.cc.
inline constexpr int kFormatVersion = 2;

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
