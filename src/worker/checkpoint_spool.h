#ifndef TUNE_WORKER_CHECKPOINT_SPOOL_H_
#define TUNE_WORKER_CHECKPOINT_SPOOL_H_

#include <cstdint>
#include <map>
#include <mutex>
#include <stop_token>
#include <utility>

#include "model/types.h"
#include "worker/file_transport.h"

namespace tune::internal {

// Keeps checkpoints on the node while there is no head to take them, so that
// their trials can train on. Its folders are among the transport's staging
// folders, and go with those. Thread-safe.
class CheckpointSpool {
 public:
  void SetHeadless(bool is_headless);

  // As FileTransport::Store of a whole checkpoint, unless there is no head, or
  // the head goes during the call. Then it keeps the folder, if there is room,
  // and returns its sum.
  TreeSum Store(FileTransport& transport, const wire::Experiment& experiment,
                const wire::AttemptKey& key, int64_t index, const Path& staging,
                const std::stop_token& stop);

  bool Holds(const AttemptId& attempt, int64_t index);
  // Stores one that it holds. It lets go of it unless `stop` is requested.
  void Upload(FileTransport& transport, const wire::Experiment& experiment,
              const wire::AttemptKey& key, int64_t index,
              const std::stop_token& stop);
  // Deletes all of an attempt's.
  void Drop(const AttemptId& attempt);

 private:
  using Key = std::pair<AttemptId, int64_t>;
  // A checkpoint that waits.
  struct Kept {
    Path folder;
    int64_t bytes = 0;
  };

  bool TryToKeep(const Key& key, const Path& staging, const Kept& kept);
  void Remove(const Key& key);

  std::mutex mutex_;
  std::stop_source head_is_gone_;
  std::map<Key, Kept> kept_;
  int64_t bytes_ = 0;
};

}  // namespace tune::internal

#endif  // TUNE_WORKER_CHECKPOINT_SPOOL_H_
