// Checkpoints in an experiment's folder: whole under their name, or not there.
#ifndef TUNE_FILES_CHECKPOINTS_H_
#define TUNE_FILES_CHECKPOINTS_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "files/tree.h"
#include "model/types.h"

namespace tune::internal {

// A path in `dir` that this process has not used before.
Path FreshPath(const Path& dir);

// Sums a folder that a trial has written. If it has links, they are first
// replaced by copies.
TreeSum SealFolder(const Path& folder, const std::stop_token& stop);

// Gives a synced folder its name, durably. What a lost attempt left under that
// name is removed, and what the trial wrote there is set aside.
void PublishCheckpoint(const Path& folder, const std::string& digest,
                       const Path& experiment, CheckpointId id);

// Throws DamagedError unless `folder` has this digest.
void VerifyCheckpoint(const Path& folder, const std::string& digest,
                      const std::stop_token& stop);

// Takes a checkpoint's name away at once, and returns the slow rest of its
// removal, for any thread. What the trial wrote into it is set aside.
[[nodiscard]] std::function<void()> RetireCheckpoint(const Path& experiment,
                                                     CheckpointId id);

// The numbers of the folders in a trial's that are named like checkpoints.
std::vector<int64_t> ListCheckpointFolders(const Path& trial_dir);

// Sets aside the trial's own folders that are named like checkpoints, and what
// it has added to the checkpoints from number `first` on.
void ReclaimCheckpoints(const Path& experiment, TrialId trial, int64_t first);

// Makes the trial's folder hold no checkpoints but those that `find` gives from
// the record. True if that sets aside something of the trial's. Call it before
// any attempt starts. It spares those from number `first_spared` on.
bool SweepCheckpoints(
    const Path& experiment, TrialId trial,
    const std::function<const Checkpoint*(CheckpointId)>& find,
    int64_t first_spared = INT64_MAX);

}  // namespace tune::internal

#endif  // TUNE_FILES_CHECKPOINTS_H_
