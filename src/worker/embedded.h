#ifndef TUNE_WORKER_EMBEDDED_H_
#define TUNE_WORKER_EMBEDDED_H_

#include <atomic>
#include <functional>
#include <thread>

#include "worker/local_transport.h"
#include "worker/node.h"
#include "worker/worker.h"

namespace tune::internal {

// The worker inside the head's process, which runs its loop on a thread of its
// own. Whenever the head ends its session, it begins another. The head owns it.
class EmbeddedWorker {
 public:
  // `on_failure` is called on that thread if the worker cannot go on. The
  // server must outlive this.
  EmbeddedWorker(HeadServer& server, const NodeOffer& offer,
                 std::map<int64_t, int> keeper_locks,
                 std::function<void(const std::string&)> on_failure);
  // Kills the trials that are left, and waits until they are gone.
  ~EmbeddedWorker();

 private:
  void Serve(HeadServer& server, const NodeOffer& offer);

  EventLoop loop_;
  TrialRuntime runtime_;
  LocalTransport transport_;
  std::atomic<bool> shutting_down_ = false;
  Worker* worker_ = nullptr;  // For the thread alone.
  std::thread thread_;
};

}  // namespace tune::internal

#endif  // TUNE_WORKER_EMBEDDED_H_
