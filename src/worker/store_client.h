// How a worker uses the store of an experiment that has an `upload`.
// Failures that no trial can get past are HeadStorageError.
#ifndef TUNE_WORKER_STORE_CLIENT_H_
#define TUNE_WORKER_STORE_CLIENT_H_

#include <atomic>
#include <functional>
#include <mutex>

#include "os/job_thread.h"
#include "rpc/endpoint.h"
#include "upload/receipts.h"

namespace tune::internal {

// For the worker inside the head, whose other uploads are the head's business.
// Each does nothing unless it is called for.
void DownloadIfOnlyStored(const wire::Experiment& experiment,
                          const wire::Checkpoint& checkpoint,
                          const std::stop_token& stop);
void UploadIfAwaited(const wire::Experiment& experiment, CheckpointId id,
                     const TreeSum& sum, const std::stop_token& stop);

// Moves checkpoints between a worker with a disk of its own, the head and the
// store, as the experiment's `upload` says. Uploads that no trial waits for run
// on a thread of its own. The RemoteTransport owns it. Thread-safe. Each
// `request` names a checkpoint.
class StoreClient {
 public:
  StoreClient(Endpoint head, Path scratch)
      : head_(std::move(head)), scratch_(std::move(scratch)) {}
  // Drops the uploads that are left; the head has those checkpoints too.
  ~StoreClient() { stop_.request_stop(); }

  // Takes a new checkpoint to the head, the store or both, and returns once it
  // is durable.
  TreeSum Save(const wire::Experiment& experiment,
               const wire::TreeRequest& request, const Tree& tree,
               const std::stop_token& stop);
  // If only the store has the checkpoint, makes it at `root` and returns true.
  bool Fetch(const wire::Experiment& experiment,
             const wire::TreeRequest& request, const Path& root,
             const std::stop_token& stop);

 private:
  TreeSum SaveShard(const Upload& upload, const wire::TreeRequest& request,
                    const Tree& tree, const std::stop_token& stop);
  void UploadLater(const Upload& upload, const wire::TreeRequest& receipt,
                   const Tree& tree, const std::stop_token& stop);

  const Endpoint head_;
  const Path scratch_;
  std::stop_source stop_;
  std::atomic<int> backlog_ = 0;
  std::mutex posting_;
  JobThread background_;
};

}  // namespace tune::internal

#endif  // TUNE_WORKER_STORE_CLIENT_H_
