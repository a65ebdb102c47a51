#include "head/launch_plan.h"

#include <fmt/format.h>

#include "head/kept_cluster.h"
#include "launch/autoscaler.h"
#include "record/format.h"
#include "record/reader.h"
#include "worker/node.h"

namespace tune::internal {
namespace {

// The last run's, if its workers would reach this head.
std::optional<Cluster> LastClusterOf(const Path& experiment,
                                     const LaunchRules& rules,
                                     const Cluster& fresh) {
  if (!exists(RecordPath(experiment))) return std::nullopt;
  const auto dir =
      KeptClusterDir(RecordReader(experiment).Note("uuid").get<std::string>());
  std::optional<Cluster> last = dir ? FindKeptCluster(*dir) : std::nullopt;
  const bool names_port = rules.address == fresh.address;
  if (!last || last->host() != fresh.host() ||
      (names_port && last->port() != fresh.port()))
    return std::nullopt;
  return last;
}

Cluster ClusterFor(const LaunchRules& rules, const Path& experiment) {
  Cluster cluster = Cluster::Create(HeadAddress(rules));
  if (rules.outlive_s == 0) return cluster;
  if (!KeptClusterDir("")) {
    throw InputError(
        "cluster/outlive_s needs a folder for the cluster's credentials: set "
        "HOME or XDG_STATE_HOME");
  }
  cluster = LastClusterOf(experiment, rules, cluster).value_or(cluster);
  cluster.outlive_s = rules.outlive_s;
  return cluster;
}

}  // namespace

std::optional<LaunchRules> PrepareLaunch(
    const std::vector<CheckedExperiment>& experiments, HeadOptions& options) {
  std::optional<LaunchRules> rules;
  for (const CheckedExperiment& checked : experiments) {
    if (rules && checked.launch && rules != checked.launch) {
      throw InputError(
          "experiments that run together share their workers, so their "
          "`cluster` must be the same, `resources` included");
    }
    if (checked.launch) rules = checked.launch;
  }
  if (!rules) return rules;
  if (options.cluster) {
    throw InputError(
        "`cluster` starts its own workers, so it cannot go with a cluster "
        "file. Leave the setting out, as --set cluster=null does");
  }
  options.cluster = ClusterFor(*rules, experiments.front().spec.dir);
  options.resources.try_emplace("cpu", 0);
  options.resources.try_emplace("gpu", 0);
  if (AllocatedNodes(*rules)) return rules;
  const Ledger supply =
      SupplyOf(*rules, NodeOffer::Detect(options.resources).resources);
  for (const CheckedExperiment& checked : experiments) {
    const PlacementGroup& least = checked.spec.rules.resources.least();
    if (checked.spec.rules.computed_requests || supply.FitsWhenIdle(least))
      continue;
    throw InputError(fmt::format(
        "{}: a trial needs {}, but cluster/resources and cluster/max_workers "
        "allow {} with {}",
        checked.spec.name, Describe(least), Count(rules->max_workers, "worker"),
        Describe(rules->resources)));
  }
  return rules;
}

}  // namespace tune::internal
