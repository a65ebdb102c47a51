#include "files/checkpoints.h"

#include <fmt/format.h>

#include <atomic>

#include "files/inventory.h"
#include "files/layout.h"
#include "files/set_aside.h"

namespace tune::internal {
namespace {

Path InventoryFile(const Path& experiment, CheckpointId id) {
  return experiment / ".inventory" /
         fmt::format("{}-{}", TrialNumber(id.trial), id.index);
}

// Removes a checkpoint that stands or stood at `place`, but no byte that the
// trial wrote there. True if the whole folder was the trial's.
bool RemoveOurs(const Path& folder, const Path& inventory_file,
                const Path& place) {
  bool is_trials = false;
  if (exists(symlink_status(folder))) {
    const auto inventory = Inventory::Read(inventory_file);
    if (inventory) inventory->SetAsideAdditions(folder, place);
    is_trials = !inventory || inventory->IsOverwritten(folder);
    if (is_trials) SetAside(folder, place.parent_path(), place.filename());
    RemoveTree(folder);
  }
  RemoveTree(inventory_file);
  return is_trials;
}

}  // namespace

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

void PublishCheckpoint(const Path& folder, const std::string& digest,
                       const Path& experiment, CheckpointId id) {
  const Path target = CheckpointDir(experiment, id);
  const Path inventory = InventoryFile(experiment, id);
  MakeDirs(target.parent_path());
  RemoveOurs(target, inventory, target);
  Inventory::Of(folder, digest).Write(inventory);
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

std::function<void()> RetireCheckpoint(const Path& experiment,
                                       CheckpointId id) {
  const Path place = CheckpointDir(experiment, id);
  Path folder = place;
  Path inventory = InventoryFile(experiment, id);
  std::error_code error;
  // It is only in the store, so anything of its name here is the trial's.
  if (!exists(inventory, error)) return [] {};
  // The folder first, as one without its inventory passes for the trial's.
  for (Path* item : {&folder, &inventory}) {
    const Path retired = FreshPath(WorkDir(experiment));
    std::filesystem::rename(*item, retired, error);
    if (error) break;
    *item = retired;
  }
  auto remove = [=] {
    try {
      RemoveOurs(folder, inventory, place);
    } catch (const std::exception&) {
      // Better to leave it than to delete what may be the trial's.
    }
  };
  if (!error) return remove;
  // A full disk can refuse even a new name, and the number may come again.
  remove();
  return [] {};
}

std::vector<int64_t> ListCheckpointFolders(const Path& trial_dir) {
  std::vector<int64_t> indices;
  std::error_code error;
  for (const auto& entry :
       std::filesystem::directory_iterator(trial_dir, error)) {
    if (const auto index = CheckpointIndex(entry.path().filename()))
      indices.push_back(*index);
  }
  return indices;
}

void ReclaimCheckpoints(const Path& experiment, TrialId trial, int64_t first) {
  for (const int64_t index :
       ListCheckpointFolders(TrialDir(experiment, trial))) {
    const Path folder = CheckpointDir(experiment, {trial, index});
    const Path file = InventoryFile(experiment, {trial, index});
    if (index < first && exists(file)) continue;
    if (const auto inventory = Inventory::Read(file)) {
      inventory->SetAsideAdditions(folder, folder);
    } else {
      SetAside(folder);
    }
  }
}

bool SweepCheckpoints(
    const Path& experiment, TrialId trial,
    const std::function<const Checkpoint*(CheckpointId)>& find,
    int64_t first_spared) {
  bool has_set_aside = false;
  for (const int64_t index :
       ListCheckpointFolders(TrialDir(experiment, trial))) {
    if (index >= first_spared) continue;
    const Path folder = CheckpointDir(experiment, {trial, index});
    const Path file = InventoryFile(experiment, {trial, index});
    if (const Checkpoint* kept = find({trial, index}); kept == nullptr) {
      has_set_aside |= RemoveOurs(folder, file, folder);
    } else if (!Inventory::Read(file)) {
      // An earlier release wrote none, and a loss of power can take it.
      Inventory::OfDigest(kept->digest).Write(file);
    }
  }
  return has_set_aside;
}

}  // namespace tune::internal
