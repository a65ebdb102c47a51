#ifndef TUNE_WORKER_REMOTE_TRANSPORT_H_
#define TUNE_WORKER_REMOTE_TRANSPORT_H_

#include <map>
#include <mutex>

#include "rpc/endpoint.h"
#include "worker/cache.h"
#include "worker/file_transport.h"
#include "worker/store_client.h"

namespace tune::internal {

// What a daemon keeps from one session to the next.
struct NodeStorage {
  Path scratch;  // Emptied for each session.
  Cache& inputs;
  Cache& checkpoints;
  int keeper_lock = -1;
};

// The FileTransport of a worker with a disk of its own: files travel over gRPC,
// or through the experiment's store, and are cached on the node. The daemon
// makes one for each session.
class RemoteTransport : public FileTransport {
 public:
  RemoteTransport(Endpoint head, std::string session, NodeStorage storage);
  ~RemoteTransport() override;

  bool shares_heads_disk() const override { return false; }
  Workspace Prepare(const wire::Experiment& experiment,
                    const wire::AttemptKey& key, const wire::Start& start,
                    const std::stop_token& stop) override;
  Path Staging(const wire::Experiment& experiment) override;
  TreeSum Store(const wire::Experiment& experiment, const wire::AttemptKey& key,
                int64_t index, int shards, const Path& staging,
                const std::stop_token& stop) override;
  void UploadTrialFolder(const wire::AttemptKey& key,
                         const Workspace& workspace,
                         const std::stop_token& stop) override;
  int KeeperLock(const wire::Experiment& /*experiment*/) override {
    return storage_.keeper_lock;
  }

 private:
  // The parts of a Workspace that all of an experiment's trials share.
  struct SharedInputs {
    std::timed_mutex mutex;
    std::optional<Workspace> workspace;
    std::vector<Cache::Lease> leases;
  };

  Workspace FetchInputs(const wire::Experiment& experiment,
                        const wire::AttemptKey& key,
                        const std::stop_token& stop);
  Cache::Lease GetCached(Cache& cache, const wire::Experiment& experiment,
                         const wire::TreeRequest& request,
                         const std::string& digest, const std::string& what,
                         const std::stop_token& stop);
  wire::TreeRequest RequestFor(const wire::AttemptKey& key) const;

  const Endpoint head_;
  const std::string session_;
  const NodeStorage storage_;
  std::optional<StoreClient> store_client_;
  std::mutex mutex_;
  // By the experiment and its inputs, which a later head may have changed.
  std::map<std::string, SharedInputs> shared_inputs_;
};

}  // namespace tune::internal

#endif  // TUNE_WORKER_REMOTE_TRANSPORT_H_
