#ifndef TUNE_OS_AWAKE_CLOCK_H_
#define TUNE_OS_AWAKE_CLOCK_H_

#include <functional>
#include <mutex>
#include <thread>

#include "os/clock.h"

namespace tune::internal {

// A steady clock that stands still while this process is suspended, as by
// Ctrl-Z, SIGSTOP or the pausing of its machine. A thread of its own reads it
// all the time, so a long gap between two readings can only be a suspension.
// Thread-safe.
class AwakeClock {
 public:
  // `steady` is called on any thread.
  explicit AwakeClock(std::function<double()> steady = SteadyTime);

  // In seconds. It equals `steady` until the first suspension.
  double Now();
  // It also stands still while it is held.
  void Hold(bool holds);
  // Whether there was a suspension since the last call.
  bool TakeSuspension();

 private:
  const std::function<double()> steady_;
  std::mutex mutex_;
  double last_reading_;
  double suspended_s_ = 0;
  bool was_suspended_ = false;
  bool is_held_ = false;
  std::jthread reader_;
};

}  // namespace tune::internal

#endif  // TUNE_OS_AWAKE_CLOCK_H_
