#include "files/checkpoints.h"

#include <fmt/format.h>

#include <atomic>

#include "files/layout.h"

namespace tune::internal {

Path FreshPath(const Path& dir) {
  static std::atomic<int64_t> next = 0;
  return dir / fmt::format("t{}", next++);
}

TreeSum SealFolder(const Path& folder, const std::stop_token& stop) {
  if (!ListTree(folder).has_links) return SumTree(folder, stop);
  const Path copy = FreshPath(folder.parent_path());
  TreeSum sum = CopyTree(folder, copy, stop);
  RemoveTree(folder);
  std::filesystem::rename(copy, folder);
  return sum;
}

void PublishCheckpoint(const Path& folder, const Path& experiment,
                       CheckpointId id) {
  const Path target = CheckpointDir(experiment, id);
  MakeDirs(target.parent_path());
  RemoveTree(target);
  std::filesystem::rename(folder, target);
  Sync(target.parent_path());
  Sync(target.parent_path().parent_path());
}

void VerifyCheckpoint(const Path& folder, const std::string& digest,
                      const std::stop_token& stop) {
  if (!std::filesystem::exists(folder)) {
    throw DamagedError("the checkpoint " + folder.string() + " is missing");
  }
  if (SumTree(folder, stop).digest != digest) {
    throw DamagedError("the checkpoint " + folder.string() + " is damaged");
  }
}

Path RetireCheckpoint(const Path& experiment, CheckpointId id) {
  Path retired = FreshPath(WorkDir(experiment));
  std::error_code error;
  std::filesystem::rename(CheckpointDir(experiment, id), retired, error);
  // A full disk can refuse even a new name.
  if (error) RemoveTree(CheckpointDir(experiment, id));
  return retired;
}

void SweepCheckpoints(const Path& experiment, TrialId trial,
                      const std::function<bool(CheckpointId)>& kept) {
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(
           TrialDir(experiment, trial), error)) {
    const auto index = CheckpointIndex(entry.path().filename());
    if (index && !kept({trial, *index})) RemoveTree(entry.path());
  }
}

}  // namespace tune::internal
