#include "log/standard_error.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <climits>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>
#include <utility>

#include "os/clock.h"
#include "os/signals.h"

namespace tune::internal {
namespace {

// Text on its way to standard error. Its thread lives only while there is some.
class StderrQueue {
 public:
  void Add(std::string_view text) {
    constexpr size_t kMostWaiting = 1 << 20;
    const std::lock_guard lock(mutex_);
    if (unwritten_ >= kMostWaiting) {
      dropped_ = true;
      return;
    }
    Append(text);
    if (std::exchange(writing_, true)) return;
    moved_at_ = SteadyTime();
    // Detached, as nothing can call it back from a write that blocks.
    std::thread([this] { Drain(); }).detach();
  }

  void Await(size_t backlog) {
    constexpr double kPatienceAfterSignal = 1;
    std::unique_lock lock(mutex_);
    while (unwritten_ > backlog &&
           !(SignalCounter::AnyHasCome() &&
             SteadyTime() > moved_at_ + kPatienceAfterSignal)) {
      moved_.wait_for(lock, std::chrono::milliseconds(100));
    }
  }

 private:
  void Append(std::string_view text) {
    waiting_ += text;
    unwritten_ += text.size();
  }

  void Drain() {
    std::unique_lock lock(mutex_);
    while (!waiting_.empty()) {
      const std::string text = std::exchange(waiting_, {});
      if (std::exchange(dropped_, false))
        Append(
            "tunectl: standard error was blocked, so some lines were left "
            "out\n");
      for (std::string_view rest = text; !rest.empty();) {
        lock.unlock();
        const size_t done = WriteSome(rest.substr(0, PIPE_BUF));
        lock.lock();
        rest.remove_prefix(done);
        unwritten_ -= done;
        moved_at_ = SteadyTime();
        moved_.notify_all();
      }
    }
    writing_ = false;
  }

  // Returns how many bytes are dealt with, which is all if there is no reader.
  static size_t WriteSome(std::string_view text) {
    while (true) {
      const ssize_t written = write(STDERR_FILENO, text.data(), text.size());
      if (written > 0) return written;
      if (written == 0 || (errno != EINTR && errno != EAGAIN))
        return text.size();
      pollfd ready{STDERR_FILENO, POLLOUT};
      poll(&ready, 1, -1);
    }
  }

  std::mutex mutex_;
  std::condition_variable moved_;
  std::string waiting_;
  size_t unwritten_ = 0;  // With what the thread has taken.
  double moved_at_ = 0;
  bool writing_ = false;
  bool dropped_ = false;
};

// Never destroyed, as its thread may outlive main.
StderrQueue& Queue() {
  static auto* const queue = new StderrQueue;
  return *queue;
}

}  // namespace

void WriteToStderr(std::string_view text) { Queue().Add(text); }

void AwaitStderr(size_t backlog) { Queue().Await(backlog); }

}  // namespace tune::internal
