#ifndef TUNE_OS_EVENT_LOOP_H_
#define TUNE_OS_EVENT_LOOP_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <unordered_map>

#include "os/file.h"
#include "os/mailbox.h"

namespace tune::internal {

// Calls handlers for descriptors, timers and posted tasks, all on one thread.
// A handler may end any subscription, its own included.
class EventLoop {
 public:
  using Handler = std::function<void()>;

  // Keeps a watch or a timer alive. Must not outlive the loop.
  using Subscription = std::shared_ptr<void>;

  EventLoop();

  // Calls `handler` whenever `fd` can be read or is closed. End the
  // subscription before closing `fd`.
  [[nodiscard]] Subscription WhenReadable(int fd, Handler handler);
  [[nodiscard]] Subscription WhenWritable(int fd, Handler handler);
  [[nodiscard]] Subscription After(double seconds, Handler handler);

  // The only method that other threads may call.
  void Post(Handler task);

  // Waits until something happens, and handles it.
  void Turn();

 private:
  Subscription Watch(int fd, uint32_t events, Handler handler);
  int MillisecondsToNextTimer() const;

  Fd epoll_;
  Fd wake_;
  uint64_t next_id_ = 0;
  std::unordered_map<uint64_t, Handler> watches_;
  std::map<std::pair<double, uint64_t>, Handler> timers_;
  Mailbox<Handler> tasks_;
  Subscription wake_watch_;
};

}  // namespace tune::internal

#endif  // TUNE_OS_EVENT_LOOP_H_
