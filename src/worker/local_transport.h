#ifndef TUNE_WORKER_LOCAL_TRANSPORT_H_
#define TUNE_WORKER_LOCAL_TRANSPORT_H_

#include <map>

#include "worker/file_transport.h"

namespace tune::internal {

// The FileTransport of the worker inside the head. Trials work in the
// experiment's folder itself, and checkpoints are renamed into place.
class LocalTransport : public FileTransport {
 public:
  // The descriptors, by experiment, must outlive this.
  explicit LocalTransport(std::map<int64_t, int> keeper_locks)
      : keeper_locks_(std::move(keeper_locks)) {}

  bool shares_heads_disk() const override { return true; }
  Workspace Prepare(const wire::Experiment& experiment,
                    const wire::AttemptKey& key, const wire::Start& start,
                    const std::stop_token& stop) override;
  Path Staging(const wire::Experiment& experiment) override;
  TreeSum Store(const wire::Experiment& experiment, const wire::AttemptKey& key,
                int64_t index, int shards, const Path& staging,
                const std::stop_token& stop) override;
  void UploadTrialFolder(const wire::AttemptKey& /*key*/,
                         const Workspace& /*workspace*/,
                         const std::stop_token& /*stop*/) override {}
  int KeeperLock(const wire::Experiment& experiment) override {
    return keeper_locks_.at(experiment.id());
  }

 private:
  std::map<int64_t, int> keeper_locks_;
};

}  // namespace tune::internal

#endif  // TUNE_WORKER_LOCAL_TRANSPORT_H_
