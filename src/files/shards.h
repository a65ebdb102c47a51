#ifndef TUNE_FILES_SHARDS_H_
#define TUNE_FILES_SHARDS_H_

#include "files/tree.h"
#include "model/types.h"

namespace tune::internal {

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
// A shard that comes after one of a later attempt or checkpoint is left where
// it is. Thread-safe, and may be repeated.
TreeSum AddShard(const Path& folder, const Path& experiment,
                 const Shard& shard);

}  // namespace tune::internal

#endif  // TUNE_FILES_SHARDS_H_
