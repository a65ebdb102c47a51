#include "spec/deployment.h"

#include "model/pareto.h"
#include "rpc/translate.h"

namespace tune::internal {
namespace {

void Fill(const NamedPath& path, wire::Input& out) {
  out.set_path(path.absolute);
  out.set_relative(path.written);
}

}  // namespace

wire::Experiment DeploymentOf(const Spec& spec) {
  wire::Experiment out;
  out.set_dir(spec.dir);
  out.set_base_dir(spec.base_dir);
  out.set_kind(static_cast<wire::Experiment::Kind>(spec.trainable.kind));
  if (spec.trainable.kind == TrainableSpec::Kind::kPlugin)
    Fill(spec.trainable.plugin, *out.mutable_program());
  for (const std::string& argument : spec.trainable.command)
    out.add_command(argument);
  AddTexts(spec.trainable.stdout_metrics, *out.mutable_stdout_metrics());
  if (spec.trainable.is_unchanged()) {
    wire::Reading& reading = *out.mutable_reading();
    reading.set_json(spec.trainable.stdout_is_json);
    reading.set_file(spec.trainable.metrics_file);
    reading.set_step_key(spec.trainable.step_key);
    for (const Objective& objective : ObjectivesOf(spec.rules.study))
      reading.add_objectives(objective.metric);
  }
  out.set_takes_budget(spec.TakesBudget());
  AddTexts(spec.env, *out.mutable_env());
  for (const auto& [name, path] : spec.files) {
    wire::Input& file = *out.add_files();
    file.set_name(name);
    Fill(path, file);
  }
  SetRules(spec.rules, out);
  out.set_reuse_processes(spec.reuse_processes);
  return out;
}

}  // namespace tune::internal
