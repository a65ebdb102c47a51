#include "spec/trainables.h"

#include <fmt/format.h>

#include <algorithm>

#include "space/placeholders.h"
#include "spec/deployment.h"
#include "spec/named_function.h"
#include "spec/probe.h"
#include "trial/connection.h"
#include "trial/registry.h"
#include "worker/launch.h"

namespace tune::internal {
namespace {

using Kind = TrainableSpec::Kind;

std::optional<Strings>& OwnArguments() {
  static auto* const arguments = new std::optional<Strings>;
  return *arguments;
}

// `env` may be what lets the trainable's libraries load.
ProgramLine ProbeLine(const CheckedExperiment& checked,
                      const std::string& mode) {
  Environment environment = CurrentEnvironment();
  const Json no_config = Json::object();
  for (const auto& [name, text] : checked.spec.env) {
    if (const auto value = ExpandText(text, {&no_config}))
      environment[name] = *value;
  }
  return ServingLine(checked.deployment, checked.deployment.program().path(),
                     mode, std::move(environment));
}

Json DescribePlugin(const CheckedExperiment& checked) {
  Json description = Probe(ProbeLine(checked, "describe")).NextAnswer();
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
  Strings names;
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

Json DescribeOwnProgram(CheckedExperiment& checked) {
  checked.deployment.mutable_program()->set_path(OwnProgram());
  for (const std::string& argument : *OwnArguments())
    checked.deployment.add_command(argument);
  return DescribeRegistry();
}

Json IdentifyTrainable(const Field& field, CheckedExperiment& checked) try {
  const TrainableSpec& trainable = checked.spec.trainable;
  if (trainable.kind == Kind::kPlugin) {
    return PickTrainable(DescribePlugin(checked), trainable.name,
                         trainable.plugin.written.string());
  }
  if (!OwnArguments()) {
    throw InputError(
        "it needs a `plugin` or a `command`. A `name` alone is for a program "
        "that links the trainable in, "
        "and calls tune::Init first");
  }
  return PickTrainable(DescribeOwnProgram(checked), trainable.name,
                       "this program");
} catch (const InputError& error) {
  field.Fail(error.what());
} catch (const std::exception& error) {
  field.Fail(fmt::format("cannot load {}: {}",
                         checked.spec.trainable.plugin.written.string(),
                         error.what()));
}

void CheckSaving(const Field& root, const Spec& spec,
                 const std::string& why_not) {
  if (spec.scheduler_pauses && !spec.TakesBudget())
    root.Get("scheduler")
        .Fail("it must pause trials, which cannot save: " + why_not);
  const CheckpointRules& rules = spec.rules.checkpoint;
  if (rules.every > 0 || rules.every_s > 0)
    root.Get("checkpoint")
        .Fail("it sets a period, but trials cannot save: " + why_not);
}

void CheckBudget(const Field& root, const Spec& spec) {
  const auto refuse = [&](const char* key, const char* why) {
    root.Get(key).Fail(std::string("a program that takes {tune.budget} ") +
                       why);
  };
  if (spec.trainable.kind != Kind::kCommand)
    refuse("trainable", "must be a `command`");
  if (spec.rules.group) refuse("trainable", "must run as one process");
  const Json& scheduler = spec.stored["scheduler"];
  const Json& type = scheduler["type"];
  if ((spec.scheduler_pauses || spec.policy) && type != "asha" &&
      type != "hyperband")
    refuse("scheduler", "can be paused only by asha and hyperband");
  if (scheduler.value("time_attr", "training_iteration") !=
      "training_iteration")
    refuse("scheduler", "has the budget as its time, so leave `time_attr` out");
  if (std::ranges::none_of(spec.rules.stop, [](const Bound& bound) {
        return bound.key == "training_iteration" && !bound.below;
      })) {
    refuse("trainable",
           "needs a largest one: set the scheduler's `max_t`, or "
           "`training_iteration` in `stop`");
  }
  CheckSaving(root, spec, "a program that takes {tune.budget} starts anew");
}

}  // namespace

void CheckTrainable(const Field& root, CheckedExperiment& checked) {
  Spec& spec = checked.spec;
  if (spec.TakesBudget()) return CheckBudget(root, spec);
  if (spec.trainable.kind == Kind::kCommand) {
    if (spec.trainable.is_unchanged())
      CheckSaving(root, spec,
                  "a program that is read through stdout_metrics or "
                  "metrics_file has no way to. Under asha and hyperband, it "
                  "can take its number of steps from {tune.budget}");
    return;
  }
  Json trainable = IdentifyTrainable(root.Get("trainable"), checked);
  spec.trainable.name = trainable["name"];
  checked.deployment.set_trainable(spec.trainable.name);
  checked.deployment.set_known_to_save(trainable["can_save"] == true);
  if (trainable["can_save"] == false)
    CheckSaving(root, spec,
                spec.trainable.name +
                    " does not override SaveCheckpoint and LoadCheckpoint");
  if (trainable["computes_resources"] != true) return;
  for (const char* key : {"resources", "scaling"}) {
    if (const auto given = root.Find(key)) {
      given->Fail(
          fmt::format("{} computes its own request from its config, so `{}` "
                      "must be left out",
                      spec.trainable.name, key));
    }
  }
  spec.rules.computed_requests = true;
  checked.request_probe = ProbeLine(checked, "resources");
}

void CheckFunction(const Field& root, const Function& function,
                   CheckedExperiment& checked) {
  if (checked.spec.TakesBudget()) return CheckBudget(root, checked.spec);
  if (!OwnArguments()) throw InputError(kFunctionNeedsInit);
  DescribeOwnProgram(checked);
  checked.deployment.set_trainable(NameFunction(function).address);
}

void AllowLinkedTrainables(std::vector<std::string> arguments) {
  OwnArguments() = std::move(arguments);
}

Strings AttachFunctions(CheckedExperiment& checked,
                        const std::optional<Path>& plugin) try {
  if (!plugin && !OwnArguments()) return {};
  checked.spec.trainable = {.kind = plugin ? Kind::kPlugin : Kind::kLinked};
  if (plugin)
    checked.spec.trainable.plugin = {*plugin, checked.spec.base_dir / *plugin};
  const std::string upload = checked.deployment.upload();
  checked.deployment = DeploymentOf(checked.spec);
  checked.deployment.set_upload(upload);
  const Json description =
      plugin ? DescribePlugin(checked) : DescribeOwnProgram(checked);
  Strings names;
  for (const Json& trainable : description.at("trainables")) {
    if (trainable.at("count") == 1) names.push_back(trainable.at("name"));
  }
  return names;
} catch (const Error& error) {
  throw InputError(fmt::format("cannot load {}: {}",
                               plugin.value_or("").string(), error.what()));
}

}  // namespace tune::internal
