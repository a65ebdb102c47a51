#ifndef TUNE_WORKER_REMOTE_DEPOT_H_
#define TUNE_WORKER_REMOTE_DEPOT_H_

#include <map>
#include <mutex>

#include "rpc/endpoint.h"
#include "worker/cache.h"
#include "worker/courier.h"
#include "worker/depot.h"

namespace tune::internal {

// What a daemon keeps from one session to the next.
struct NodeStore {
  Path scratch;  // Emptied for each session.
  Cache& inputs;
  Cache& checkpoints;
  int keeper_lock = -1;
};

// For a worker with a disk of its own: files travel over gRPC.
class RemoteDepot : public Depot {
 public:
  RemoteDepot(Endpoint head, std::string session, NodeStore store);
  ~RemoteDepot() override;

  bool shares_heads_disk() const override { return false; }
  Workplace Prepare(const wire::Experiment& experiment,
                    const wire::AttemptKey& key, const wire::Start& start,
                    const std::stop_token& stop) override;
  Path Staging(const wire::Experiment& experiment) override;
  TreeSum Store(const wire::Experiment& experiment, const wire::AttemptKey& key,
                int64_t index, int shards, const Path& staging,
                const std::stop_token& stop) override;
  void HandBack(const wire::AttemptKey& key, const Workplace& workplace,
                const std::stop_token& stop) override;
  int KeeperLock(const wire::Experiment& /*experiment*/) override {
    return store_.keeper_lock;
  }

 private:
  // The parts of a workplace that all of an experiment's trials share.
  struct Furnished {
    std::timed_mutex mutex;
    std::optional<Workplace> workplace;
    std::vector<Cache::Lease> leases;
  };

  Workplace Furnish(const wire::Experiment& experiment,
                    const wire::AttemptKey& key, const std::stop_token& stop);
  Cache::Lease Obtain(Cache& cache, const wire::Experiment& experiment,
                      const wire::Parcel& parcel, const std::string& digest,
                      const std::string& what, const std::stop_token& stop);
  wire::Parcel ParcelFor(const wire::AttemptKey& key) const;

  const Endpoint head_;
  const std::string session_;
  const NodeStore store_;
  std::optional<Courier> courier_;
  std::mutex mutex_;
  std::map<int64_t, Furnished> furnished_;
};

}  // namespace tune::internal

#endif  // TUNE_WORKER_REMOTE_DEPOT_H_
