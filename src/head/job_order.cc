#include "head/job_order.h"

#include "head/callbacks.h"
#include "head/folder.h"
#include "head/trainables.h"
#include "head/translate.h"
#include "storage/upload.h"

namespace tune::internal {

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
