// Copies of a live record. Its log is shared through memory, so it can be read
// on the head's host only.
#ifndef TUNE_RECORD_SNAPSHOT_H_
#define TUNE_RECORD_SNAPSHOT_H_

#include <optional>
#include <thread>

#include "os/file.h"

namespace tune::internal {

// Writes the record as of one moment to `target`: one file, for any folder.
void CopyRecord(const Path& experiment, const Path& target);

// The time until the next copy: it grows from a second to a minute with the
// age of the run, and keeps copying to a small share of the time.
double SnapshotPause(double run_s, double copy_s);

// The file that this host reads: the record, or its latest snapshot while a
// head on another host runs it. Throws InputError if there is none yet.
Path ReadableRecord(const Path& experiment);
// In seconds, if that file is a snapshot.
std::optional<double> SnapshotAge(const Path& experiment);

// Keeps that snapshot fresh, for as long as it lives.
class Snapshotter {
 public:
  explicit Snapshotter(const Path& experiment);
  ~Snapshotter();

 private:
  Path snapshot_;
  std::jthread thread_;
};

}  // namespace tune::internal

#endif  // TUNE_RECORD_SNAPSHOT_H_
