// Checkpoints in an experiment's folder: whole under their name, or not there.
#ifndef TUNE_FILES_CHECKPOINTS_H_
#define TUNE_FILES_CHECKPOINTS_H_

#include <functional>

#include "files/tree.h"
#include "model/types.h"

namespace tune::internal {

// A path in `dir` that this process has not used before.
Path FreshPath(const Path& dir);

// Sums a folder that a trial has written. If it has links, they are first
// replaced by copies.
TreeSum SealFolder(const Path& folder, const std::stop_token& stop);

// Gives a synced folder its name, durably. Anything of that name is what a lost
// attempt left, and is replaced.
void PublishCheckpoint(const Path& folder, const Path& experiment,
                       CheckpointId id);

// Throws DamagedError unless `folder` has this digest.
void VerifyCheckpoint(const Path& folder, const std::string& digest,
                      const std::stop_token& stop);

// Takes a checkpoint's name away at once, and returns the path to remove.
Path RetireCheckpoint(const Path& experiment, CheckpointId id);

// Removes the trial's checkpoint folders that are not `kept`.
void SweepCheckpoints(const Path& experiment, TrialId trial,
                      const std::function<bool(CheckpointId)>& kept);

}  // namespace tune::internal

#endif  // TUNE_FILES_CHECKPOINTS_H_
