// What a rank needs from its node to meet the others.
#ifndef TUNE_WORKER_RENDEZVOUS_H_
#define TUNE_WORKER_RENDEZVOUS_H_

#include <memory>
#include <string>

#include "os/kept_process.h"
#include "worker/launch.h"

namespace tune::internal {

// A TCP port that is bound but not listening. No other program gets it by
// chance, and one that sets SO_REUSEADDR may listen on it.
class ReservedPort {
 public:
  ReservedPort();
  int number() const { return number_; }

  // Serves the key-value store that Horovod meets at, until this is destroyed.
  void ServeHorovodStore(EventLoop& loop, const TrialRuntime& runtime,
                         ProgramLine line, int keeper_lock);

 private:
  Fd socket_;
  int number_ = 0;
  std::unique_ptr<KeptProcess> store_;
};

// The network interface that has this address; empty if none does.
std::string InterfaceOf(const std::string& address);

}  // namespace tune::internal

#endif  // TUNE_WORKER_RENDEZVOUS_H_
