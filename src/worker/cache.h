#ifndef TUNE_WORKER_CACHE_H_
#define TUNE_WORKER_CACHE_H_

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>

#include "files/tree.h"
#include "os/job_thread.h"

namespace tune::internal {

// Trees on a node's disk, by digest. Those that nobody holds are evicted, least
// recently used first, while they take more than the budget. The daemon owns
// it, so it outlasts sessions. Thread-safe.
class Cache {
 public:
  // The tree stays at this path while the pointer lives.
  using Lease = std::shared_ptr<const Path>;

  // Takes over what an earlier cache left in `dir`.
  Cache(Path dir, int64_t budget);

  // A tree that is there is checked against its digest. If it is missing or
  // fails, `fetch` must make it at the path that it is given. Callers that want
  // the same tree wait for one fetch.
  Lease Get(const std::string& digest,
            const std::function<void(const Path&)>& fetch,
            const std::stop_token& stop);
  // Moves a tree in.
  void Adopt(const TreeSum& sum, const Path& root);

 private:
  struct Item {
    Lease lease;
    int64_t bytes = 0;
    int64_t used = 0;
    bool busy = false;
  };

  // Waits until no other thread works on the item, and claims it.
  Lease Claim(const std::string& digest, const std::stop_token& stop);
  void Release(const std::string& digest, int64_t bytes);

  // Removing a large tree takes long, and a trial may be waiting.
  void Discard(const Path& tree);

  const Path dir_;
  const int64_t budget_;
  std::mutex mutex_;
  std::condition_variable_any released_;
  std::map<std::string, Item> items_;
  int64_t clock_ = 0;
  JobThread remover_;  // Guarded by `mutex_`.
};

}  // namespace tune::internal

#endif  // TUNE_WORKER_CACHE_H_
