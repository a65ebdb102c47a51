#include "head/job_order.h"

#include <fmt/format.h>

#include "head/callbacks.h"
#include "head/folder.h"
#include "head/probe.h"
#include "head/translate.h"
#include "space/placeholders.h"
#include "storage/upload.h"
#include "trial/connection.h"
#include "trial/registry.h"
#include "worker/launch.h"

namespace tune::internal {
namespace {

using Kind = TrainableSpec::Kind;

std::optional<Words>& OwnArguments() {
  static auto* const arguments = new std::optional<Words>;
  return *arguments;
}

// `env` may be what lets the trainable's libraries load.
ProgramLine ProbeLine(const JobOrder& order, const std::string& mode) {
  Environment environment = CurrentEnvironment();
  const Json no_config = Json::object();
  for (const auto& [name, text] : order.spec.env) {
    if (const auto value = ExpandText(text, {&no_config}))
      environment[name] = *value;
  }
  return ServingLine(order.deployment, order.deployment.program().path(), mode,
                     std::move(environment));
}

Json DescribePlugin(const JobOrder& order) {
  Json description = Probe(ProbeLine(order, "describe")).NextAnswer();
  if (const int64_t version = Field(description).Get("protocol").Integer();
      version > kTrialProtocol) {
    throw Error(
        fmt::format("it speaks version {} of the trial protocol, and this "
                    "tunectl only up to {}: upgrade tunectl",
                    version, kTrialProtocol));
  }
  return description;
}

Json PickTrainable(const Json& description, const std::string& wanted,
                   const std::string& owner) {
  Words names;
  for (const Json& trainable : description.at("trainables")) {
    if (trainable.at("count") == 0) {
      throw InputError(fmt::format(
          "{} registers resources for {}, which is no registered trainable",
          owner, Quote(trainable["name"])));
    }
    names.push_back(trainable.at("name"));
  }
  if (names.empty())
    throw InputError(owner +
                     " registers no trainable: use TUNE_REGISTER_TRAINABLE or "
                     "TUNE_REGISTER_FUNCTION");
  const auto found = wanted.empty() && names.size() == 1
                         ? names.begin()
                         : std::ranges::find(names, wanted);
  if (found == names.end()) {
    throw InputError(
        wanted.empty()
            ? fmt::format(
                  "{} has several trainables, so `name` must pick one of: {}",
                  owner, Join(names))
            : fmt::format("{} has no trainable {}{}; it has: {}", owner,
                          Quote(wanted), DidYouMean(wanted, names),
                          Join(names)));
  }
  const Json& trainable = description["trainables"][found - names.begin()];
  if (trainable["count"] > 1)
    throw InputError(
        fmt::format("{} registers {} more than once", owner, Quote(*found)));
  return trainable;
}

Json DescribeOwnProgram(JobOrder& order) {
  order.deployment.mutable_program()->set_path(OwnProgram());
  for (const std::string& argument : *OwnArguments())
    order.deployment.add_command(argument);
  return DescribeRegistry();
}

Json IdentifyTrainable(const Field& field, JobOrder& order) try {
  const TrainableSpec& trainable = order.spec.trainable;
  if (trainable.kind == Kind::kPlugin) {
    return PickTrainable(DescribePlugin(order), trainable.name,
                         trainable.plugin.written.string());
  }
  if (!OwnArguments()) {
    throw InputError(
        "it needs a `plugin` or a `command`. A `name` alone is for a program "
        "that links the trainable in, "
        "and calls tune::Init first");
  }
  return PickTrainable(DescribeOwnProgram(order), trainable.name,
                       "this program");
} catch (const InputError& error) {
  field.Fail(error.what());
} catch (const std::exception& error) {
  field.Fail(fmt::format("cannot load {}: {}",
                         order.spec.trainable.plugin.written.string(),
                         error.what()));
}

void CheckSaving(const Field& root, const Spec& spec,
                 const std::string& why_not) {
  if (spec.scheduler_pauses)
    root.Get("scheduler")
        .Fail("it must pause trials, which cannot save: " + why_not);
  const CheckpointRules& rules = spec.rules.checkpoint;
  if (rules.every > 0 || rules.every_s > 0)
    root.Get("checkpoint")
        .Fail("it sets a period, but trials cannot save: " + why_not);
}

void CheckTrainable(const Field& root, JobOrder& order) {
  Spec& spec = order.spec;
  if (spec.trainable.kind == Kind::kCommand) {
    if (!spec.trainable.stdout_metrics.empty())
      CheckSaving(
          root, spec,
          "a program that is read through stdout_metrics has no way to");
    return;
  }
  Json trainable = IdentifyTrainable(root.Get("trainable"), order);
  spec.trainable.name = trainable["name"];
  order.deployment.set_trainable(spec.trainable.name);
  order.deployment.set_known_to_save(trainable["can_save"] == true);
  if (trainable["can_save"] == false)
    CheckSaving(root, spec,
                spec.trainable.name +
                    " does not override SaveCheckpoint and LoadCheckpoint");
  if (trainable["computes_resources"] != true) return;
  if (const auto resources = root.Find("resources")) {
    resources->Fail(spec.trainable.name +
                    " computes its own request from its config, so `resources` "
                    "must be left out");
  }
  spec.rules.computed_requests = true;
  order.request_probe = ProbeLine(order, "resources");
}

}  // namespace

void AllowLinkedTrainables(std::vector<std::string> arguments) {
  OwnArguments() = std::move(arguments);
}

Words AttachFunctions(JobOrder& order, const std::optional<Path>& plugin) try {
  if (!plugin && !OwnArguments()) return {};
  order.spec.trainable = {.kind = plugin ? Kind::kPlugin : Kind::kLinked};
  if (plugin)
    order.spec.trainable.plugin = {*plugin, order.spec.base_dir / *plugin};
  order.deployment = DeploymentOf(order.spec);
  const Json description =
      plugin ? DescribePlugin(order) : DescribeOwnProgram(order);
  Words names;
  for (const Json& trainable : description.at("trainables")) {
    if (trainable.at("count") == 1) names.push_back(trainable.at("name"));
  }
  return names;
} catch (const Error& error) {
  throw InputError(fmt::format("cannot load {}: {}",
                               plugin.value_or("").string(), error.what()));
}

JobOrder CheckExperiment(const Experiment& experiment) {
  JobOrder order{.spec = ReadSpec(experiment, StoredSettingsIn)};
  order.deployment = DeploymentOf(order.spec);
  order.layout = GroupLayout(order.spec, experiment);
  if (const auto upload = Field(experiment.settings).Find("upload")) {
    order.deployment.set_upload(
        Upload::Read(*upload, order.spec.base_dir, order.spec.dir).Serialize());
  }
  if (const auto cluster = Field(experiment.settings).Find("cluster"))
    order.launch =
        LaunchRules::Read(*cluster, order.spec.rules.resources.least());
  order.blobs = experiment.blobs;
  for (const auto& [name, bytes] : order.blobs) {
    if (name.empty() || order.spec.files.contains(name))
      throw InputError("the blob " + Quote(name) +
                       " needs a name that no file has");
  }
  order.callbacks =
      ReadCallbacks(Field(order.spec.callbacks, "callbacks"), order.spec);
  for (const auto& callback : experiment.callbacks) {
    if (callback == nullptr) throw InputError("one of the callbacks is null");
    order.callbacks.push_back(callback);
  }
  CheckTrainable(Field(experiment.settings), order);
  order.loggers = ReadLoggers(order.spec);
  return order;
}

}  // namespace tune::internal
