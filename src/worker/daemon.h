#ifndef TUNE_WORKER_DAEMON_H_
#define TUNE_WORKER_DAEMON_H_

#include <map>
#include <string>

#include "rpc/cluster.h"
#include "worker/node.h"

namespace tune::internal {

// The flags of `tunectl worker`.
struct DaemonOptions {
  Cluster cluster;
  NodeOffer offer;
  std::string name;   // Default: the host's.
  Path work_dir;      // Default: a folder for the name in the user's cache.
  int verbosity = 0;  // As in LogOptions.
};

// Serves one head after another, with a log in its work folder. A first SIGTERM
// or SIGINT drains it and a second ends it at once. Throws Error if a head
// refuses it.
void RunDaemon(DaemonOptions options);

// For a launcher's job. Under Slurm it offers what is allocated, besides what
// is `declared`. It ends once it has no head, and leaves no files, so
// it shows its log on standard error.
void RunLaunchedDaemon(const Cluster& cluster, std::string name,
                       std::map<std::string, double> declared);

}  // namespace tune::internal

#endif  // TUNE_WORKER_DAEMON_H_
