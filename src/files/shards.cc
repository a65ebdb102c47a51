#include "files/shards.h"

#include <fmt/format.h>

#include <string>
#include <utility>

#include "files/checkpoints.h"
#include "files/layout.h"
#include "files/trial_lock.h"
#include "json/json.h"

namespace tune::internal {
namespace {

void JoinShard(const Path& shard, int rank, const Path& whole) {
  for (const TreeEntry& entry : ListTree(shard).entries) {
    const Path source = shard / entry.path;
    Path target = whole / entry.path;
    if (entry.is_folder) {
      MakeDirs(target);
      continue;
    }
    if (exists(target)) {
      if (SumTree(target).digest == SumTree(source).digest) continue;
      target = whole / fmt::format("rank_{}", rank) / entry.path;
      MakeDirs(target.parent_path());
    }
    std::filesystem::rename(source, target);
  }
}

// Whether a later attempt or checkpoint is being gathered in `of_trial`, whose
// folders are named ATTEMPT-INDEX.
bool IsSuperseded(const Shard& shard, const Path& of_trial) {
  MakeDirs(of_trial);
  for (const auto& entry : std::filesystem::directory_iterator(of_trial)) {
    const std::string name = entry.path().filename();
    const std::pair<int, int64_t> gathering(
        std::stoi(name), std::stoll(name.substr(name.find('-') + 1)));
    if (gathering > std::pair(shard.attempt, shard.checkpoint.index))
      return true;
  }
  return false;
}

}  // namespace

TreeSum AddShard(const Path& folder, const Path& experiment,
                 const Shard& shard) {
  const TrialLock lock(experiment, shard.checkpoint.trial, shard.attempt);
  if (lock.superseded()) return {};
  if (shard.count == 1) {
    PublishCheckpoint(folder, shard.sum.digest, experiment, shard.checkpoint);
    return shard.sum;
  }
  const Path of_trial =
      WorkDir(experiment) / fmt::format("shards-{}", shard.checkpoint.trial);
  const Path dir =
      of_trial / fmt::format("{}-{}", shard.attempt, shard.checkpoint.index);
  // The last shard may come again, if the answer to it was lost or the head
  // died. So each step leaves a mark, and can be taken twice.
  const auto part = [&](int rank) { return dir / std::to_string(rank); };
  if (!exists(dir / "gathered")) {
    if (IsSuperseded(shard, of_trial)) return {};
    if (!exists(dir)) RemoveTree(of_trial);
    MakeDirs(dir);
    RemoveTree(part(shard.rank));
    std::filesystem::rename(folder, part(shard.rank));
    for (int rank = 0; rank < shard.count; ++rank) {
      if (!exists(part(rank))) return {};
    }
    WriteFile(dir / "gathered", "");
  }
  if (!exists(dir / "sum")) {
    for (int rank = 1; rank < shard.count; ++rank) {
      if (exists(part(rank))) JoinShard(part(rank), rank, part(0));
      RemoveTree(part(rank));
    }
    const TreeSum joined = SumTree(part(0));
    SyncTree(part(0));
    ReplaceFile(dir / "sum", Dump(Json::array({joined.digest, joined.bytes})));
  }
  const Json noted = Parse(ReadFile(dir / "sum"));
  TreeSum sum{noted[0], noted[1]};
  if (exists(part(0)))
    PublishCheckpoint(part(0), sum.digest, experiment, shard.checkpoint);
  return sum;
}

}  // namespace tune::internal
