#include "spec/deployment.h"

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
  AddTexts(spec.env, *out.mutable_env());
  for (const auto& [name, path] : spec.files) {
    wire::Input& file = *out.add_files();
    file.set_name(name);
    Fill(path, file);
  }
  const Rules& rules = spec.rules;
  out.set_metric(rules.study.metric);
  AddBounds(rules.stop, *out.mutable_stop());
  out.set_save_every(rules.checkpoint.every);
  out.set_save_every_s(rules.checkpoint.every_s);
  out.set_save_at_end(rules.checkpoint.at_end);
  out.set_trial_timeout_s(rules.failure.trial_timeout_s);
  out.set_stall_timeout_s(rules.failure.stall_timeout_s);
  out.set_grace_s(rules.failure.grace_s);
  out.set_reuse_processes(spec.reuse_processes);
  return out;
}

}  // namespace tune::internal
