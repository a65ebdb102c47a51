#include "os/awake_clock.h"

#include <utility>

#include "os/pause.h"

namespace tune::internal {
namespace {

constexpr double kReadingPeriod = 0.1;
// A busy machine delays a thread by less than this.
constexpr double kShortestSuspension = 1;

}  // namespace

AwakeClock::AwakeClock(std::function<double()> steady)
    : steady_(std::move(steady)),
      last_reading_(steady_()),
      reader_([this](const std::stop_token& stop) {
        while (Pause(kReadingPeriod, stop)) Now();
      }) {}

double AwakeClock::Now() {
  const std::lock_guard lock(mutex_);
  const double reading = steady_();
  const double gap = reading - std::exchange(last_reading_, reading);
  if (is_held_) {
    suspended_s_ += gap;
  } else if (gap > kShortestSuspension) {
    suspended_s_ += gap - kReadingPeriod;
    was_suspended_ = true;
  }
  return reading - suspended_s_;
}

void AwakeClock::Hold(bool holds) {
  Now();
  const std::lock_guard lock(mutex_);
  is_held_ = holds;
}

bool AwakeClock::TakeSuspension() {
  const std::lock_guard lock(mutex_);
  return std::exchange(was_suspended_, false);
}

}  // namespace tune::internal
