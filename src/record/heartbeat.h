// On Lustre and some NFS mounts, a lock holds on one host only. So each head
// also keeps a file in the experiment's `.heads`, and touches it every second.
// A head makes its own file before it looks for others', so of two that start
// together at least one sees the other.
#ifndef TUNE_RECORD_HEARTBEAT_H_
#define TUNE_RECORD_HEARTBEAT_H_

#include <stop_token>
#include <thread>

#include "os/file.h"

namespace tune::internal {

// Throws InputError if the file of a head on another host is being touched.
// Waits, for some seconds at most, only for one that was touched lately.
void RefuseIfHeartbeatElsewhere(const Path& experiment);

// This head's file. If the process stands still for so long that another host
// takes over, this ends it at once, as even a tidy end would write there.
class Heartbeat {
 public:
  // Throws InputError if another host runs the experiment. If a head was killed
  // there, this takes ten seconds.
  explicit Heartbeat(const Path& experiment);
  Heartbeat(const Heartbeat&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;

  // For the holder of the folder's lock: removes the files of heads that were
  // killed on this host.
  void RemoveEarlierOnes() const;

 private:
  // Removes the file, and its folder if that is then empty.
  struct OwnFile {
    ~OwnFile();
    Path path;
  };

  void Beat(const std::stop_token& stop) const;

  const OwnFile file_;
  std::jthread thread_;
};

}  // namespace tune::internal

#endif  // TUNE_RECORD_HEARTBEAT_H_
