#include "worker/launch.h"

#include <fmt/format.h>

#include <algorithm>

#include "launch/slurm_commands.h"
#include "space/placeholders.h"
#include "trial/registry.h"
#include "worker/hydra_plugin.h"
#include "worker/python_package.h"

namespace tune::internal {
namespace {

void Prepend(Environment& environment, const std::string& name,
             const Path& folder) {
  std::string& value = environment[name];
  value = value.empty() ? folder.string() : folder.string() + ":" + value;
}

// Spelt in two parts, as Session::IgnoresCheckpoint takes a program that holds
// the whole name to read the variable, and a linked program holds this code.
std::string VariableNamed(const char* name) {
  return std::string("TUNE_") + name;
}

// What differs from trial to trial in one process; null for unset.
Json TrialVariables(const Substitutions& values, int64_t iteration) {
  return {{"TUNE_CONFIG", values.trial_dir + "/params.json"},
          {"TUNE_TRIAL_ID", std::to_string(values.trial_id)},
          {"TUNE_TRIAL_DIR", values.trial_dir},
          {"TUNE_SEED", std::to_string(values.seed)},
          {"TUNE_REPEAT", std::to_string(values.repeat)},
          {VariableNamed("ITERATION"), std::to_string(iteration)},
          {VariableNamed("CHECKPOINT"),
           values.checkpoint ? Json(*values.checkpoint) : Json()}};
}

Environment ResourceVariables(const Strings& cards, const Json& resources) {
  const std::string threads = std::to_string(
      std::max(1, static_cast<int>(resources.value("cpu", 0.0))));
  return {{"OMP_NUM_THREADS", threads},
          {"MKL_NUM_THREADS", threads},
          {"OPENBLAS_NUM_THREADS", threads},
          {"CUDA_VISIBLE_DEVICES", Join(cards, ",")},
          {"PYTHONUNBUFFERED", "1"}};
}

}  // namespace

TrialRuntime::TrialRuntime(std::vector<std::string> gpus)
    : keeper_(RequireTool("tune-keeper")),
      environment_(CurrentEnvironment()),
      gpus_(std::move(gpus)) {
  WritePythonPackage(dir() / "python");
  WriteHydraPlugin(dir() / "python");
  MakeDirs(dir() / "bin");
  if (const auto cli = FindTool("tunectl"))
    std::filesystem::create_symlink(*cli, dir() / "bin" / "tunectl");
  environment_.emplace("PATH", "/usr/local/bin:/usr/bin:/bin");
  // This worker may itself run in a trial.
  environment_.erase(VariableNamed("CHECKPOINT"));
  environment_.erase(kServeVariable);
  EraseSlurmTasks(environment_);
}

ProgramLine TrialRuntime::Complete(ProgramLine line) const {
  line.environment.insert(environment_.begin(), environment_.end());
  Prepend(line.environment, "PYTHONPATH", dir() / "python");
  Prepend(line.environment, "PATH", dir() / "bin");
  return line;
}

ProgramLine ServingLine(const wire::Experiment& experiment, const Path& program,
                        const std::string& mode, Environment environment) {
  ProgramLine line{.environment = std::move(environment),
                   .dir = experiment.base_dir()};
  if (experiment.kind() == wire::Experiment::PLUGIN) {
    static const Path kRunner = RequireTool("tune-runner");
    line.arguments = {kRunner, program, mode, experiment.trainable()};
  } else {
    line.arguments = {program};
    line.arguments.insert(line.arguments.end(), experiment.command().begin(),
                          experiment.command().end());
    line.environment[kServeVariable] = mode + " " + experiment.trainable();
  }
  return line;
}

Launch PlanLaunch(const TrialRuntime& runtime, const Strings& cards,
                  const wire::Experiment& experiment,
                  const wire::AttemptKey& key, const wire::Start& start,
                  const wire::Go& go, const Workspace& workspace,
                  std::optional<int64_t> budget) {
  Json config = Parse(start.config_json());
  Json resources = Parse(start.resources_json());
  Substitutions values{&config, key.trial(), start.seed(), workspace.trial_dir};
  values.budget = budget;
  values.repeat = start.repeat();
  // A program that takes a budget always starts from nothing.
  if (workspace.checkpoint && !budget)
    values.checkpoint = *workspace.checkpoint;
  const int64_t iteration = budget ? 0 : start.from().iteration();

  Environment own = ResourceVariables(cards, resources);
  for (const wire::NamedText& variable : go.variables()) {
    // What an administrator has chosen for the node stands.
    const bool is_default = variable.name().ends_with("_IFNAME") ||
                            variable.name().ends_with("_IFACE") ||
                            variable.name().starts_with("TORCH_NCCL_");
    if (!is_default || !runtime.environment().contains(variable.name()))
      own[variable.name()] = variable.text();
  }
  for (const wire::NamedText& variable : experiment.env()) {
    if (const auto value = ExpandText(variable.text(), values))
      own[variable.name()] = *value;
  }
  Environment environment = own;
  environment["PWD"] = workspace.dir;

  Launch launch;
  if (experiment.kind() == wire::Experiment::COMMAND) {
    launch.line.arguments = ExpandCommand(
        {experiment.command().begin(), experiment.command().end()}, values);
    launch.line.environment = std::move(environment);
    if (launch.line.arguments.empty())
      throw Error("nothing is left of its command for this config");
  } else {
    launch.line = ServingLine(experiment, workspace.program, "train",
                              std::move(environment));
  }
  launch.line.dir = workspace.dir;
  if (const std::string& file = experiment.reading().file(); !file.empty()) {
    const auto path = ExpandText(file, values);
    if (!path)
      throw Error("its metrics_file names a key that its config lacks");
    launch.metrics_file = workspace.dir / *path;
  }
  launch.reuse_key = Dump(Json::array(
      {experiment.id(), key.rank(), launch.line.arguments, own, resources}));

  // Key by key, as a braced list builds and copies an array for each.
  Json& trial = launch.description;
  trial["type"] = "trial";
  trial["id"] = key.trial();
  trial["seed"] = start.seed();
  trial["repeat"] = start.repeat();
  trial["dir"] = values.trial_dir;
  trial["iteration"] = iteration;
  trial["environment"] = TrialVariables(values, iteration);
  trial["checkpoint"] = trial["environment"][VariableNamed("CHECKPOINT")];
  trial["config"] = std::move(config);
  trial["resources"] = std::move(resources);
  trial["bundles"] = Parse(start.bundles_json());
  trial["files"] = Json::object();
  for (const auto& [name, path] : workspace.files)
    trial["files"][name] = path.string();
  trial["rank"] = key.rank();
  trial["local_rank"] = start.rank_info().local_rank();
  trial["world_size"] = std::max(1, start.rank_info().world_size());
  trial["address"] =
      start.has_rank_info() ? start.rank_info().address() : "127.0.0.1";
  trial["backend"] = start.rank_info().backend();
  trial["timeout_s"] = start.rank_info().timeout_s();
  trial["trainable"] =
      start.has_task() ? start.task().function() : experiment.trainable();
  trial["on_start"] = start.task().on_start();
  trial["reuse"] = experiment.reuse_processes();
  return launch;
}

}  // namespace tune::internal
