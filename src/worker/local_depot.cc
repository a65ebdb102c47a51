#include "worker/local_depot.h"

#include "storage/checkpoints.h"
#include "storage/layout.h"
#include "storage/shards.h"
#include "worker/courier.h"

namespace tune::internal {

Workplace LocalDepot::Prepare(const wire::Experiment& experiment,
                              const wire::AttemptKey& key,
                              const wire::Start& start,
                              const std::stop_token& stop) {
  Workplace workplace{.dir = experiment.base_dir(),
                      .program = experiment.program().path(),
                      .trial_dir = TrialDir(experiment.dir(), key.trial())};
  for (const wire::Input& file : experiment.files())
    workplace.files[file.name()] = file.path();
  if (start.has_restore()) {
    const wire::Checkpoint& restore = start.restore();
    workplace.checkpoint =
        CheckpointDir(experiment.dir(), {restore.trial(), restore.index()});
    RecallIfOnlyStored(experiment, restore, stop);
    VerifyCheckpoint(*workplace.checkpoint, restore.digest(), stop);
  }
  MakeDirs(workplace.trial_dir);
  return workplace;
}

Path LocalDepot::Staging(const wire::Experiment& experiment) {
  return FreshPath(WorkDir(experiment.dir()));
}

TreeSum LocalDepot::Store(const wire::Experiment& experiment,
                          const wire::AttemptKey& key, int64_t index,
                          int shards, const Path& staging,
                          const std::stop_token& stop) {
  const TreeSum sum = SealFolder(staging, stop);
  SyncTree(staging);
  TreeSum whole =
      AddShard(staging, experiment.dir(),
               {{key.trial(), index}, key.number(), key.rank(), shards, sum});
  if (!whole.digest.empty())
    UploadIfAwaited(experiment, {key.trial(), index}, whole, stop);
  return whole;
}

}  // namespace tune::internal
