#include "spec/checked_experiment.h"

#include <set>
#include <string>

#include "base/text.h"
#include "files/folder_lock.h"
#include "follow/builtin_callbacks.h"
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
  CheckTrainable(Field(experiment.settings), checked);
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
