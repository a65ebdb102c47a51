// Copies of a live record. Its write-ahead log is shared through memory, so it
// can be read on the head's host only. Other hosts ask the head for a snapshot.
#ifndef TUNE_RECORD_SNAPSHOT_H_
#define TUNE_RECORD_SNAPSHOT_H_

#include <cstdint>
#include <optional>
#include <stop_token>
#include <thread>

#include "json/json.h"
#include "os/file.h"

namespace tune::internal {

// Writes the record as of one moment to `target`: one file, for any folder.
// Returns the id of the copy's last entry.
int64_t CopyRecord(const Path& experiment, const Path& target);

// The time until the next copy: it grows from a second to a minute with the
// age of the run, and keeps copying to a small share of the time.
double SnapshotPause(double run_s, double copy_s);

// If a head on another host runs the experiment, asks it to bring its snapshot
// up to date, and waits a bounded time for that. Needs no right to write.
void RequestSnapshot(const Path& experiment);

// The file that this host reads: the record, or a snapshot, which this
// requests, while a head on another host runs it. Throws InputError if there is
// none.
Path ReadableRecord(const Path& experiment);
// If that file is a snapshot: the seconds since it last matched the record.
std::optional<double> SnapshotAge(const Path& experiment);
// The `live` note as of that moment, if the file is a snapshot whose last entry
// is `last_id`. The note changes even in an idle run, so it is passed on beside
// the snapshot, whose own may be older.
std::optional<Json> LiveNoteBesideSnapshot(const Path& experiment,
                                           int64_t last_id);

// Answers RequestSnapshot on a thread of its own, for as long as it lives. It
// copies the record only when a reader asks and it has changed. The
// experiment's Driver owns it.
class Snapshotter {
 public:
  explicit Snapshotter(Path experiment);
  ~Snapshotter();

 private:
  void Serve(const std::stop_token& stop);
  void Refresh();

  const Path experiment_;
  Json copied_;           // The version of the record that the snapshot holds.
  Json live_;             // As of the snapshot's time.
  double next_copy_ = 0;  // The earliest, by SteadyTime.
  std::jthread thread_;
};

}  // namespace tune::internal

#endif  // TUNE_RECORD_SNAPSHOT_H_
