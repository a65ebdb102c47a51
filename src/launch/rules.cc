#include "launch/rules.h"

#include <algorithm>

namespace tune::internal {
namespace {

Bundle LeastWorkerFor(const PlacementGroup& trial) {
  Bundle worker;
  if (trial.strategy == Strategy::kStrictPack) worker = TotalOf(trial);
  for (const Bundle& bundle : trial.bundles) {
    for (const auto& [name, amount] : bundle)
      worker[name] = std::max(worker[name], amount);
  }
  for (auto& [name, amount] : worker) {
    if (name == "cpu" || name == "gpu")
      amount = (amount + kWhole - 1) / kWhole * kWhole;
  }
  return worker;
}

std::string NameOrNothing(const Field& field, const char* key) {
  const auto given = field.Find(key);
  return given ? given->Name() : "";
}

void ReadSlurm(const Field& field, LaunchRules& rules) {
  rules.partition = NameOrNothing(field, "partition");
  if (const auto given = field.Find("time")) {
    rules.time = given->json().is_number() ? std::to_string(given->Integer(1))
                                           : given->Name();
  }
  const auto given = field.Find("options");
  for (const Field& item : given ? given->Items() : std::vector<Field>()) {
    const std::string option = item.Name();
    // Any other word would be taken for the script.
    if (!option.starts_with("--") || option == "--")
      item.Expected(R"(a long option with its value, such as "--account=ml")");
    for (const char* own : {"--array", "--job-name", "--nodes", "--ntasks",
                            "--wait", "--wrap", "--clusters"}) {
      if (option.substr(0, option.find('=')) == own)
        item.Fail(option + " would not give one job for each worker here");
    }
    rules.options.push_back(option);
  }
}

void ReadKubernetes(const Field& field, LaunchRules& rules) {
  rules.image = field.Get("image").Name();
  rules.space = NameOrNothing(field, "namespace");
  const auto given = field.Find("pod_spec");
  if (!given) return;
  for (const auto& [key, value] : given->Members()) {
    if (key == "containers" || key == "volumes" || key == "restartPolicy")
      value.Fail("tunectl sets this itself");
  }
  rules.pod_spec = given->json();
}

}  // namespace

LaunchRules LaunchRules::Read(const Field& field, const PlacementGroup& trial) {
  LaunchRules rules;
  const bool is_slurm =
      field.Get("type").OneOf({"slurm", "kubernetes"}) == "slurm";
  rules.type = is_slurm ? Type::kSlurm : Type::kKubernetes;
  Strings keys = is_slurm ? Strings{"partition", "time", "options"}
                          : Strings{"image", "namespace", "pod_spec"};
  keys.insert(keys.begin(), {"type", "max_workers", "resources", "idle_s",
                             "address", "program"});
  field.AllowKeys(keys);
  (is_slurm ? ReadSlurm : ReadKubernetes)(field, rules);
  if (const auto given = field.Find("max_workers")) {
    constexpr int64_t kMost = 2000;
    rules.max_workers = given->Integer(1);
    if (rules.max_workers > kMost) given->Expected("at most 2000");
  }
  if (const auto given = field.Find("idle_s"))
    rules.idle_s = given->NumberIn(0);
  rules.address = NameOrNothing(field, "address");
  rules.program = NameOrNothing(field, "program");
  rules.resources = LeastWorkerFor(trial);
  if (const auto given = field.Find("resources")) {
    rules.resources = ReadResources(*given);
    if (AmountOf(rules.resources, "cpu") % kWhole != 0 ||
        AmountOf(rules.resources, "gpu") % kWhole != 0) {
      given->Expected("whole numbers of CPUs and GPUs");
    }
  }
  rules.resources.try_emplace("cpu", kWhole);
  return rules;
}

}  // namespace tune::internal
