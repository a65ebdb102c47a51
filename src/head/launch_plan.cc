#include "head/launch_plan.h"

#include <fmt/format.h>

#include "launch/autoscaler.h"
#include "worker/node.h"

namespace tune::internal {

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
        "file; --set cluster=null leaves it out");
  }
  options.cluster = Cluster::Create(HeadAddress(*rules));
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
