#ifndef TUNE_FILES_SHARDS_H_
#define TUNE_FILES_SHARDS_H_

#include "files/tree.h"
#include "model/types.h"

namespace tune::internal {

// One rank's part of a checkpoint; all of it for a trial without a group.
struct Shard {
  CheckpointId checkpoint;
  int attempt = 0;
  int rank = 0;
  int count = 1;  // Of the checkpoint's shards.
  TreeSum sum;    // Of this one.
};

// Takes one rank's synced folder. The last to come joins them all and publishes
// the checkpoint, and only that one gets a digest. Of files with the same name,
// the lowest rank's keeps it; another that differs moves to rank_N/.
// A shard of a superseded attempt, or one that comes after a shard of a later
// checkpoint, is left where it is and gets no digest. Thread-safe, and may be
// repeated. It takes the TrialLock, so never call it on an event loop.
TreeSum AddShard(const Path& folder, const Path& experiment,
                 const Shard& shard);

}  // namespace tune::internal

#endif  // TUNE_FILES_SHARDS_H_
