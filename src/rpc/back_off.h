#ifndef TUNE_RPC_BACK_OFF_H_
#define TUNE_RPC_BACK_OFF_H_

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>

namespace tune::internal {

// Pauses between tries that grow from 20 ms to a second.
class BackOff {
 public:
  // False, at once, if `stop` is requested.
  bool Wait(const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, stop, pause_,
                                           [] { return false; });
    pause_ = std::min(2 * pause_, std::chrono::milliseconds(1000));
    return !stop.stop_requested();
  }

 private:
  std::chrono::milliseconds pause_{20};
};

}  // namespace tune::internal

#endif  // TUNE_RPC_BACK_OFF_H_
