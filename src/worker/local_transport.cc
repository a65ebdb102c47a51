#include "worker/local_transport.h"

#include "files/checkpoints.h"
#include "files/layout.h"
#include "files/shards.h"
#include "files/trial_lock.h"
#include "worker/store_client.h"

namespace tune::internal {

Workspace LocalTransport::Prepare(const wire::Experiment& experiment,
                                  const wire::AttemptKey& key,
                                  const wire::Start& start,
                                  const std::stop_token& stop) {
  SupersedeEarlierAttempts(experiment.dir(), key.trial(), key.number());
  Workspace workspace{.dir = experiment.base_dir(),
                      .program = experiment.program().path(),
                      .trial_dir = TrialDir(experiment.dir(), key.trial())};
  for (const wire::Input& file : experiment.files())
    workspace.files[file.name()] = file.path();
  if (start.has_restore()) {
    const wire::Checkpoint& restore = start.restore();
    workspace.checkpoint =
        CheckpointDir(experiment.dir(), {restore.trial(), restore.index()});
    DownloadIfOnlyStored(experiment, restore, stop);
    VerifyCheckpoint(*workspace.checkpoint, restore.digest(), stop);
  }
  if (const wire::Input* given = GivenCheckpoint(start))
    workspace.checkpoint = given->path();
  MakeDirs(workspace.trial_dir);
  return workspace;
}

Path LocalTransport::Staging(const wire::Experiment& experiment) {
  return FreshPath(WorkDir(experiment.dir()));
}

TreeSum LocalTransport::Store(const wire::Experiment& experiment,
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
