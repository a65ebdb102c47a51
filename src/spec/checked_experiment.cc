#include "spec/checked_experiment.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "files/folder_lock.h"
#include "follow/builtin_callbacks.h"
#include "model/memory_limit.h"
#include "record/past_commands.h"
#include "space/placeholders.h"
#include "space/space.h"
#include "spec/deployment.h"
#include "spec/trainables.h"
#include "upload/settings.h"

namespace tune::internal {
namespace {

// The paths of the parameters that vary: first those in `order`.
Strings VaryingInOrder(const Space& space, const Strings& order) {
  std::set<std::string> left;
  for (const ParameterInfo& parameter : DescribeParameters(space)) {
    if (parameter.varies) left.insert(parameter.path);
  }
  Strings paths;
  for (const std::string& path : order) {
    if (left.erase(path) > 0) paths.push_back(path);
  }
  paths.insert(paths.end(), left.begin(), left.end());
  return paths;
}

// A value that stood in `command` and has become a parameter is in no old
// config. Such a config that runs again gets the program's default in its
// place, which nothing else would show.
void WarnOfLostArguments(Spec& spec) {
  const Strings present = CommandIn(spec.stored);
  const std::optional<Json> before = StoredSettingsIn(spec.dir);
  if (present.empty() || !before) return;
  const bool any_may_run = spec.rules.repeats || CommandIn(*before) != present;
  Strings paths;
  for (const ParameterInfo& parameter : DescribeParameters(*spec.space))
    paths.push_back(parameter.path);
  RecordReader reader(spec.dir);
  std::vector<TrialSummary> lacking;
  reader.ReadTrials([&](TrialSummary&& trial) {
    if ((any_may_run || !trial.end || trial.end == EndCause::kFailed) &&
        std::ranges::any_of(paths, [&](const std::string& path) {
          return FindPath(*trial.config, path) == nullptr;
        }))
      lacking.push_back(std::move(trial));
  });
  if (lacking.empty()) return;
  const auto past = ReadPastCommands(reader);
  for (const TrialSummary& trial : lacking) {
    const auto ran = past.find(trial.id);
    if (ran == past.end() || *ran->second == present) continue;
    const Substitutions values{trial.config.get(), trial.id, trial.seed,
                               "{tune.trial_dir}"};
    Strings lost = ExpandCommand(*ran->second, values);
    const Strings kept = ExpandCommand(present, values);
    if (lost.size() <= kept.size()) continue;
    for (const std::string& word : kept) std::erase(lost, word);
    if (lost.empty()) continue;
    spec.warnings.push_back(fmt::format(
        "trial {} ran with the arguments {}, which `command` no longer gives "
        "it, as its config lacks a newer parameter. Old configs that resume, "
        "are retried or are repeated run without them, so make those values "
        "the program's defaults",
        trial.id, Join(lost, " ")));
    return;
  }
}

}  // namespace

CheckedExperiment CheckExperiment(const Experiment& experiment, bool amend) {
  CheckedExperiment checked{.spec =
                                ReadSpec(experiment, StoredSettingsIn, amend)};
  checked.deployment = DeploymentOf(checked.spec);
  if (const auto& group = checked.spec.rules.group)
    checked.layout =
        GroupLayout(*group, checked.spec.backend, experiment.backends);
  if (const auto upload = Field(experiment.settings).Find("upload")) {
    checked.deployment.set_upload(
        Upload::Read(*upload, checked.spec.base_dir, checked.spec.dir)
            .Serialize());
  }
  if (const auto cluster = Field(experiment.settings).Find("cluster"))
    checked.launch =
        LaunchRules::Read(*cluster, checked.spec.rules.resources.least());
  checked.blobs = experiment.blobs;
  for (const auto& [name, bytes] : checked.blobs) {
    if (name.empty() || checked.spec.files.contains(name))
      throw InputError("the blob " + Quote(name) +
                       " needs a name that no file has");
  }
  checked.callbacks = ReadCallbacks(
      Field(checked.spec.callbacks, "callbacks"),
      {checked.spec.base_dir, checked.spec.dir, checked.spec.rules.study.seed});
  for (const auto& callback : experiment.callbacks) {
    if (callback == nullptr) throw InputError("one of the callbacks is null");
    checked.callbacks.push_back(callback);
  }
  if (experiment.trainable) {
    CheckFunction(Field(experiment.settings), *experiment.trainable, checked);
  } else {
    CheckTrainable(Field(experiment.settings), checked);
  }
  RequireMemoryToEnforce(checked.spec.rules, Field(experiment.settings));
  WarnOfLostArguments(checked.spec);
  checked.loggers = ReadLoggers(
      Field(checked.spec.loggers, "loggers"),
      {checked.spec.name, checked.spec.trainable.name, checked.spec.base_dir});
  checked.origin = {{"file", experiment.file.string()},
                    {"base_dir", checked.spec.base_dir.string()},
                    {"parameters", VaryingInOrder(*checked.spec.space,
                                                  experiment.parameter_order)}};
  return checked;
}

}  // namespace tune::internal
