#ifndef TUNE_WORKER_STOPWATCH_H_
#define TUNE_WORKER_STOPWATCH_H_

#include <limits>
#include <optional>

namespace tune::internal {

// The time of a deadline that is not set.
inline constexpr double kNoDeadline = std::numeric_limits<double>::infinity();

// Adds up the seconds that count against a time limit. It reads no clock, and
// stands still until it is set running.
class Stopwatch {
 public:
  void Reset(double now, double seconds = 0) {
    counted_ = seconds;
    if (running_since_) running_since_ = now;
  }

  void SetRunning(double now, bool running) {
    if (running == running_since_.has_value()) return;
    if (running_since_) counted_ += now - *running_since_;
    running_since_ = running ? std::optional(now) : std::nullopt;
  }

  // When it reaches `limit_s` if it runs on. A limit of 0 is no limit.
  double Deadline(double limit_s) const {
    if (!running_since_ || limit_s <= 0) return kNoDeadline;
    return *running_since_ + (limit_s - counted_);
  }

 private:
  double counted_ = 0;  // Before `running_since_`.
  std::optional<double> running_since_;
};

}  // namespace tune::internal

#endif  // TUNE_WORKER_STOPWATCH_H_
