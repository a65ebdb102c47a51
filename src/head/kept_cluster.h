// The credentials of a launched cluster whose workers outlive their head. They
// rest in a folder that only the user can read, outside the experiment's, which
// may be shared or uploaded.
#ifndef TUNE_HEAD_KEPT_CLUSTER_H_
#define TUNE_HEAD_KEPT_CLUSTER_H_

#include <optional>
#include <string>

#include "os/file.h"
#include "rpc/cluster.h"

namespace tune::internal {

// The folder for the experiment with this UUID, under $XDG_STATE_HOME or else
// ~/.local/state. Nothing if neither that nor HOME is set.
std::optional<Path> KeptClusterDir(const std::string& uuid);

// Nothing if the folder holds none, or a damaged one.
std::optional<Cluster> FindKeptCluster(const Path& dir);

// Returns whether the folder has these credentials already. If not, they
// replace all that it holds.
bool KeepCluster(const Path& dir, const Cluster& cluster);

}  // namespace tune::internal

#endif  // TUNE_HEAD_KEPT_CLUSTER_H_
