// Tells whether a trial failed because the disk that tunectl gave it was full.
#ifndef TUNE_WORKER_DISK_WATCH_H_
#define TUNE_WORKER_DISK_WATCH_H_

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "os/file.h"

namespace tune::internal {

// Remembers when the disks that trials write to were last low on room. A trial
// that fills one often removes its partial file before it fails, so looking
// afterwards is not enough. A worker owns one. Thread-safe.
class DiskWatch {
 public:
  DiskWatch();

  // From now on, looks at this folder's disk several times a second.
  void Add(const Path& folder);
  // `since` is by SteadyTime. It also looks once more.
  bool WasLowSince(const Path& folder, double since);

 private:
  void LookAt(const Path& folder);

  std::mutex mutex_;
  std::map<Path, std::optional<double>> last_low_;
  std::jthread watcher_;
};

// What is known of a trial's failure.
struct FailureEvidence {
  std::string error;  // With the end of its standard error.
  bool was_saving = false;
  bool disk_was_low = false;  // At some time during the attempt.
};

// ENOSPC or EDQUOT if a lack of room on the disk of `folder` explains the
// failure. Nothing if the trial ran out of room on some other disk.
std::optional<int> LackOfRoom(const Path& folder,
                              const FailureEvidence& evidence);

}  // namespace tune::internal

#endif  // TUNE_WORKER_DISK_WATCH_H_
