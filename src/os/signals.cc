#include "os/signals.h"

#include <array>
#include <atomic>
#include <ctime>
#include <mutex>
#include <utility>

namespace tune::internal {
namespace {

constexpr std::array kSignals = {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ};

std::atomic<int> received = 0;
std::atomic<bool> hung_up = false;
std::atomic<int> last_signal = 0;
std::mutex mutex;
int counters = 0;
std::array<struct sigaction, kSignals.size()> earlier;

void OnSignal(int signal) {
  if (signal == SIGPIPE || signal == SIGXFSZ) return;
  // A closing terminal and its shell each send one, which is one request.
  if (signal == SIGHUP && hung_up.exchange(true)) return;
  last_signal = signal;
  ++received;
}

}  // namespace

SignalCounter::SignalCounter(bool handles, std::stop_token stop)
    : handles_(handles), stop_(std::move(stop)), before_(received) {
  if (!handles_) return;
  const std::lock_guard lock(mutex);
  if (counters++ > 0) return;
  hung_up = false;
  struct sigaction action {};
  action.sa_handler = OnSignal;
  action.sa_flags = SA_RESTART;
  for (size_t i = 0; i < kSignals.size(); ++i) {
    sigaction(kSignals[i], nullptr, &earlier[i]);
    const bool under_nohup =
        kSignals[i] == SIGHUP && earlier[i].sa_handler == SIG_IGN;
    if (!under_nohup) sigaction(kSignals[i], &action, nullptr);
  }
}

SignalCounter::~SignalCounter() {
  if (!handles_) return;
  const std::lock_guard lock(mutex);
  if (--counters > 0) return;
  for (size_t i = 0; i < kSignals.size(); ++i) {
    sigaction(kSignals[i], &earlier[i], nullptr);
  }
}

bool SignalCounter::LastWasInterrupt() { return last_signal == SIGINT; }

bool SignalCounter::AnyHasCome() { return received > 0; }

int SignalCounter::count() const {
  return (handles_ ? received - before_ : 0) + (stop_.stop_requested() ? 1 : 0);
}

BlockedWriteSignals::BlockedWriteSignals() {
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, nullptr, &before);
  sigemptyset(&blocked_);
  for (const int signal : {SIGPIPE, SIGXFSZ}) {
    if (sigismember(&before, signal) == 0) sigaddset(&blocked_, signal);
  }
  pthread_sigmask(SIG_BLOCK, &blocked_, nullptr);
}

BlockedWriteSignals::~BlockedWriteSignals() {
  // Those that our own writes have left pending must not reach the program.
  const timespec no_wait{};
  while (sigtimedwait(&blocked_, nullptr, &no_wait) > 0) {
  }
  pthread_sigmask(SIG_UNBLOCK, &blocked_, nullptr);
}

}  // namespace tune::internal
