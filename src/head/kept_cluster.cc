#include "head/kept_cluster.h"

#include <cstdlib>
#include <filesystem>

#include "base/error.h"

namespace tune::internal {
namespace {

constexpr const char* kKeptClusterFile = "cluster.json";

}  // namespace

std::optional<Path> KeptClusterDir(const std::string& uuid) {
  const Path name = Path("tunectl") / ("cluster-" + uuid);
  if (const char* state = std::getenv("XDG_STATE_HOME");
      state != nullptr && Path(state).is_absolute())
    return state / name;
  const char* home = std::getenv("HOME");
  if (home == nullptr || *home == '\0') return std::nullopt;
  return Path(home) / ".local" / "state" / name;
}

std::optional<Cluster> FindKeptCluster(const Path& dir) try {
  return Cluster::Read(dir / kKeptClusterFile);
} catch (const InputError&) {
  return std::nullopt;
}

bool KeepCluster(const Path& dir, const Cluster& cluster) {
  if (const auto kept = FindKeptCluster(dir);
      kept && kept->certificate == cluster.certificate)
    return true;
  RemoveTree(dir);
  MakeDirs(dir);
  permissions(dir, std::filesystem::perms::owner_all);
  cluster.Write(dir / kKeptClusterFile);
  return false;
}

}  // namespace tune::internal
