#ifndef TUNE_OS_PAUSE_H_
#define TUNE_OS_PAUSE_H_

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>

namespace tune::internal {

// Sleeps. False, at once, if `stop` is requested.
inline bool Pause(double seconds, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(
      lock, stop, std::chrono::duration<double>(seconds), [] { return false; });
  return !stop.stop_requested();
}

}  // namespace tune::internal

#endif  // TUNE_OS_PAUSE_H_
