#ifndef TUNE_OS_CLOCK_H_
#define TUNE_OS_CLOCK_H_

#include <chrono>

namespace tune::internal {

// Seconds since 1970.
inline double WallTime() {
  return std::chrono::duration<double>(
             std::chrono::system_clock::now().time_since_epoch())
      .count();
}

// Seconds on a clock that never goes back.
inline double SteadyTime() {
  return std::chrono::duration<double>(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

}  // namespace tune::internal

#endif  // TUNE_OS_CLOCK_H_
