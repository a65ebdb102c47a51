// Reads `scaling` and `group`.
#include <algorithm>

#include "spec/spec.h"

namespace tune::internal {
namespace {

Json WorkerBundle(const Field& scaling) {
  const auto given = scaling.Find("resources_per_worker");
  const auto use_gpu = scaling.Find("use_gpu");
  Json bundle = {{"cpu", 1}, {"gpu", use_gpu && use_gpu->Bool() ? 1 : 0}};
  if (!given) return bundle;

  for (const auto& [name, amount] : given->Members()) {
    bundle[ResourceName(name)] = amount.json();
    if (ResourceName(name) != "gpu" || !use_gpu ||
        (amount.json() != 0) == use_gpu->Bool())
      continue;
    amount.Fail(use_gpu->Bool() ? "it is 0, but use_gpu is true"
                                : "it asks for GPUs, but use_gpu is false");
  }
  // Read here, so that a bad amount is blamed on its own key.
  const ResourceRequest checked(Field(bundle, given->key()));
  return bundle;
}

void ReadScaling(const Field& scaling, Rules& rules) {
  scaling.AllowKeys({"num_workers", "resources_per_worker", "use_gpu",
                     "trainer_resources", "strategy",
                     "max_cpu_fraction_per_node"});
  Json request = {{"bundles", Json::array()}};
  if (const auto trainer = scaling.Find("trainer_resources");
      trainer && !ReadResources(*trainer).empty()) {
    request["bundles"].push_back(trainer->json());
    rules.group->first_bundle_idle = true;
  }
  const auto count = scaling.Find("num_workers");
  constexpr int64_t kMostWorkers = 100000;
  if (count && count->Integer(1) > kMostWorkers)
    count->Expected("at most 100000");
  request["bundles"].insert(request["bundles"].end(),
                            count ? count->Integer() : 1,
                            WorkerBundle(scaling));
  for (const char* key : {"strategy", "max_cpu_fraction_per_node"}) {
    if (const auto value = scaling.Find(key)) request[key] = value->json();
  }
  rules.resources = ResourceRequest(Field(request, scaling.key()));
}

}  // namespace

void ReadGroup(const Field& root, const Experiment& experiment, Spec& spec) {
  const auto group = root.Find("group");
  const auto scaling = root.Find("scaling");
  if (group || scaling) {
    spec.rules.group.emplace();
    spec.backend = "gloo";
  }
  if (scaling) {
    if (root.Find("resources"))
      scaling->Fail("it stands for `resources`, so give only one of them");
    ReadScaling(*scaling, spec.rules);
  }
  if (group) {
    group->AllowKeys({"backend", "reports", "timeout_s"});
    Strings names = {"gloo", "torch", "tensorflow", "horovod", "none"};
    for (const auto& [name, backend] : experiment.backends)
      names.insert(names.begin(), name);
    if (const auto backend = group->Find("backend"))
      spec.backend = backend->OneOf(names);
    if (const auto reports = group->Find("reports"))
      spec.rules.group->all_report = reports->OneOf({"all", "rank0"}) == "all";
    if (const auto timeout = group->Find("timeout_s"))
      spec.rules.group->timeout_s = timeout->NumberAbove(0);
  }
  for (const auto& [name, backend] : experiment.backends) {
    if (name != spec.backend)
      throw InputError("the program supplies the back end " + Quote(name) +
                       ", but `group.backend` does not name it");
  }
}

}  // namespace tune::internal
