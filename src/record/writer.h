#ifndef TUNE_RECORD_WRITER_H_
#define TUNE_RECORD_WRITER_H_

#include <map>
#include <string>
#include <vector>

#include "json/json.h"
#include "model/entry.h"
#include "model/usage.h"
#include "placement/ledger.h"
#include "record/database.h"

namespace tune::internal {

// What goes into the record together or not at all.
struct Batch {
  std::vector<Entry> entries;
  std::vector<TrialSummary> trials;
  std::map<std::string, Json> notes;
  std::map<NodeId, Json> nodes;  // Those that changed; null for one that left.
  UsageByAttempt usage;  // A figure that is missing or lower changes nothing.

  bool empty() const {
    return entries.empty() && trials.empty() && notes.empty() &&
           nodes.empty() && usage.empty();
  }
};

// The one writer of an experiment's record. Hold the folder's lock.
class RecordWriter {
 public:
  // Makes a record that holds `first`. A crash leaves it whole or absent.
  static void Create(const Path& experiment, const Batch& first);

  // Migrates a record of an older format.
  explicit RecordWriter(const Path& experiment);
  // Leaves WAL mode if no reader is in the way, so the record is one file.
  ~RecordWriter();

  // Synced before it returns.
  void Commit(const Batch& batch);
  // Of the newest entry.
  int64_t last_id() const { return last_id_; }

  // Whether opening it has upgraded the record.
  bool has_migrated() const { return has_migrated_; }

 private:
  Database database_;
  int64_t last_id_ = 0;
  bool has_migrated_ = false;
};

}  // namespace tune::internal

#endif  // TUNE_RECORD_WRITER_H_
