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

SettingList ClusterSettings() {
  return {{"max_workers", takes::Integer(1, 2000), "The most workers at once.",
           Into<&LaunchRules::max_workers>()},
          {"resources", takes::Custom(R"({"type": "object"})"),
           "Each worker's. Default: the largest bundle of a trial."},
          {"idle_s", takes::Number(0),
           "A worker with no trial for so long is let go.",
           Into<&LaunchRules::idle_s>()},
          {"outlive_s", takes::Number(0, 30 * 86400),
           "Workers keep their trials for so long without a head.",
           Into<&LaunchRules::outlive_s>()},
          {"address", takes::Name(),
           "HOST or HOST:PORT, at which the nodes reach the head.",
           Into<&LaunchRules::address>()},
          {"program", takes::Name(), "The path of tunectl on the nodes.",
           Into<&LaunchRules::program>()}};
}

SettingList SlurmSettings() {
  return JoinSettings(
      {ClusterSettings(),
       {{"partition", takes::Name(), "As sbatch takes it.",
         Into<&LaunchRules::partition>()},
        {"time", takes::Custom(R"({"type": ["string", "integer"]})"),
         "Each job's time limit, as sbatch takes it."},
        {"options",
         takes::Custom(R"({"type": "string", "pattern": "^--"})").List(),
         "Further long options of sbatch."}}});
}

SettingList KubernetesSettings() {
  return JoinSettings(
      {ClusterSettings(),
       {{.name = "image",
         .type = takes::Name(),
         .help = "Has tunectl and whatever the trials need.",
         .target = Into<&LaunchRules::image>(),
         .required = true},
        {"namespace", takes::Name(),
         "Where the Pods and their Secret go. Default: kubectl's.",
         Into<&LaunchRules::pod_namespace>()},
        {"pod_spec", takes::Custom(R"({"type": "object"})"),
         "Further fields of each Pod's spec."},
        {"container", takes::Custom(R"({"type": "object"})"),
         "Further fields of the worker's container."}}});
}

// In the order of LaunchRules::Type.
Variants ClusterVariants() {
  return {{"slurm", SlurmSettings}, {"kubernetes", KubernetesSettings}};
}

void ReadSlurm(const Field& field, LaunchRules& rules) {
  ReadSettings(field, SlurmSettings(), rules);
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

// The fields under `name`, to add to a part of a Pod that has `own` already.
Json ReadPodFields(const Field& field, const char* name, const Strings& own) {
  const auto given = field.Find(name);
  if (!given) return Json::object();
  for (const auto& [key, value] : given->Members()) {
    if (key == "containers")
      value.Fail("tunectl sets this itself; cluster/container adds to it");
    if (std::ranges::count(own, key) > 0)
      value.Fail("tunectl sets this itself");
    if ((key == "volumes" || key == "volumeMounts") && !value.json().is_array())
      value.Expected("a list");
  }
  return given->json();
}

void ReadKubernetes(const Field& field, LaunchRules& rules) {
  ReadSettings(field, KubernetesSettings(), rules);
  rules.pod_spec = ReadPodFields(field, "pod_spec", {"restartPolicy"});
  rules.container =
      ReadPodFields(field, "container", {"name", "image", "command", "args"});
}

}  // namespace

SettingList LaunchSettings() {
  return {{"cluster", takes::Choice(ClusterVariants),
           "A cluster manager that supplies workers. Default: this machine."}};
}

LaunchRules LaunchRules::Read(const Field& field, const PlacementGroup& trial) {
  LaunchRules rules;
  rules.type = static_cast<Type>(ReadVariant(field, ClusterVariants()));
  (rules.type == Type::kSlurm ? ReadSlurm : ReadKubernetes)(field, rules);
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
