#ifndef TUNE_OS_MAILBOX_H_
#define TUNE_OS_MAILBOX_H_

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <utility>
#include <vector>

namespace tune::internal {

// Hands items from any thread to one reader, which takes all that have come.
// It has no limit of its own, so its senders must hold themselves back.
template <typename T>
class Mailbox {
 public:
  void Post(T item) {
    {
      const std::lock_guard lock(mutex_);
      if (!closed_) items_.push_back(std::move(item));
    }
    changed_.notify_one();
  }

  // Later posts are dropped.
  void Close() {
    {
      const std::lock_guard lock(mutex_);
      closed_ = true;
    }
    changed_.notify_one();
  }

  // Waits for an item. Empty only once closed and drained.
  std::vector<T> Take() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return closed_ || !items_.empty(); });
    return std::exchange(items_, {});
  }

  std::vector<T> TakeReady() {
    const std::lock_guard lock(mutex_);
    return std::exchange(items_, {});
  }

  std::vector<T> TakeWithin(double seconds) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, std::chrono::duration<double>(seconds),
                      [&] { return closed_ || !items_.empty(); });
    return std::exchange(items_, {});
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<T> items_;
  bool closed_ = false;
};

}  // namespace tune::internal

#endif  // TUNE_OS_MAILBOX_H_
