#include "worker/launch.h"

#include <fmt/format.h>

#include <algorithm>

#include "space/placeholders.h"
#include "trial/registry.h"

namespace tune::internal {
namespace {

constexpr std::string_view kPythonClient =
#include "python_client.inc"
    ;

void Prepend(Environment& environment, const std::string& name,
             const Path& folder) {
  std::string& value = environment[name];
  value = value.empty() ? folder.string() : folder.string() + ":" + value;
}

// What differs from trial to trial in one process; null for unset.
Json TrialVariables(const Substitutions& values, const wire::Start& start) {
  return {{"TUNE_CONFIG", values.trial_dir + "/params.json"},
          {"TUNE_TRIAL_ID", std::to_string(values.trial_id)},
          {"TUNE_TRIAL_DIR", values.trial_dir},
          {"TUNE_SEED", std::to_string(values.seed)},
          {"TUNE_ITERATION", std::to_string(start.from().iteration())},
          {"TUNE_CHECKPOINT",
           values.checkpoint ? Json(*values.checkpoint) : Json()}};
}

Environment GrantVariables(const Toolkit& toolkit, const wire::Start& start,
                           const Json& resources) {
  const std::string threads = std::to_string(
      std::max(1, static_cast<int>(resources.value("cpu", 0.0))));
  Words cards;
  for (const int position : start.gpus())
    cards.push_back(toolkit.gpus().at(position));
  return {{"OMP_NUM_THREADS", threads},
          {"MKL_NUM_THREADS", threads},
          {"OPENBLAS_NUM_THREADS", threads},
          {"CUDA_VISIBLE_DEVICES", Join(cards, ",")},
          {"PYTHONUNBUFFERED", "1"}};
}

}  // namespace

Toolkit::Toolkit(std::vector<std::string> gpus)
    : keeper_(RequireTool("tune-keeper")),
      environment_(CurrentEnvironment()),
      gpus_(std::move(gpus)) {
  MakeDirs(dir() / "python");
  AppendToFile(dir() / "python" / "tunectl.py", kPythonClient);
  MakeDirs(dir() / "bin");
  if (const auto cli = FindTool("tunectl"))
    std::filesystem::create_symlink(*cli, dir() / "bin" / "tunectl");
  environment_.emplace("PATH", "/usr/local/bin:/usr/bin:/bin");
  // This worker may itself run in a trial.
  environment_.erase("TUNE_CHECKPOINT");
  environment_.erase(kServeVariable);
}

ProgramLine ServingLine(const wire::Experiment& experiment, const Path& program,
                        const std::string& mode, Environment environment) {
  ProgramLine line{.environment = std::move(environment),
                   .dir = experiment.base_dir()};
  if (experiment.kind() == wire::Experiment::PLUGIN) {
    line.arguments = {RequireTool("tune-runner"), program, mode,
                      experiment.trainable()};
  } else {
    line.arguments = {program};
    line.arguments.insert(line.arguments.end(), experiment.command().begin(),
                          experiment.command().end());
    line.environment[kServeVariable] = mode + " " + experiment.trainable();
  }
  return line;
}

Launch PlanLaunch(const Toolkit& toolkit, const wire::Experiment& experiment,
                  const wire::AttemptKey& key, const wire::Start& start,
                  const wire::Go& go, const Workplace& workplace) {
  const Json config = Parse(start.config_json());
  const Json resources = Parse(start.resources_json());
  Substitutions values{&config, key.trial(), start.seed(), workplace.trial_dir};
  if (workplace.checkpoint) values.checkpoint = *workplace.checkpoint;

  Environment own = GrantVariables(toolkit, start, resources);
  for (const wire::NamedText& variable : go.variables()) {
    // What an administrator has chosen for the node stands.
    const bool is_default = variable.name().ends_with("_IFNAME") ||
                            variable.name().ends_with("_IFACE") ||
                            variable.name().starts_with("TORCH_NCCL_");
    if (!is_default || !toolkit.environment().contains(variable.name()))
      own[variable.name()] = variable.text();
  }
  for (const wire::NamedText& variable : experiment.env()) {
    if (const auto value = ExpandText(variable.text(), values))
      own[variable.name()] = *value;
  }
  Environment environment = own;
  environment.insert(toolkit.environment().begin(),
                     toolkit.environment().end());
  environment["PWD"] = workplace.dir;
  Prepend(environment, "PYTHONPATH", toolkit.dir() / "python");
  Prepend(environment, "PATH", toolkit.dir() / "bin");

  Launch launch;
  if (experiment.kind() == wire::Experiment::COMMAND) {
    launch.line.arguments = ExpandCommand(
        {experiment.command().begin(), experiment.command().end()}, values);
    launch.line.environment = std::move(environment);
    if (launch.line.arguments.empty())
      throw Error("nothing is left of its command for this config");
  } else {
    launch.line = ServingLine(experiment, workplace.program, "train",
                              std::move(environment));
  }
  launch.line.dir = workplace.dir;
  launch.reuse_key = Dump(Json::array(
      {experiment.id(), key.rank(), launch.line.arguments, own, resources}));

  Json files = Json::object();
  for (const auto& [name, path] : workplace.files) files[name] = path.string();
  Json variables = TrialVariables(values, start);
  launch.description = {
      {"type", "trial"},
      {"id", key.trial()},
      {"config", config},
      {"seed", start.seed()},
      {"dir", values.trial_dir},
      {"iteration", start.from().iteration()},
      {"checkpoint", variables["TUNE_CHECKPOINT"]},
      {"resources", resources},
      {"bundles", Parse(start.bundles_json())},
      {"files", std::move(files)},
      {"rank", key.rank()},
      {"local_rank", start.seat().local_rank()},
      {"world_size", std::max(1, start.seat().world_size())},
      {"address", start.has_seat() ? start.seat().address() : "127.0.0.1"},
      {"backend", start.seat().backend()},
      {"timeout_s", start.seat().timeout_s()},
      {"trainable",
       start.has_task() ? start.task().function() : experiment.trainable()},
      {"on_start", start.task().on_start()},
      {"reuse", experiment.reuse_processes()},
      {"environment", variables}};
  return launch;
}

}  // namespace tune::internal
