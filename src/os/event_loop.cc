#include "os/event_loop.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "os/clock.h"

namespace tune::internal {

EventLoop::EventLoop()
    : epoll_(epoll_create1(EPOLL_CLOEXEC)),
      wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!epoll_ || !wake_) throw SystemError("make", "an event loop");
  wake_watch_ = WhenReadable(wake_.get(), [this] {
    eventfd_t count = 0;
    eventfd_read(wake_.get(), &count);
    for (const Handler& task : tasks_.TakeReady()) task();
  });
}

EventLoop::Subscription EventLoop::WhenReadable(int fd, Handler handler) {
  return Watch(fd, EPOLLIN, std::move(handler));
}

EventLoop::Subscription EventLoop::WhenWritable(int fd, Handler handler) {
  return Watch(fd, EPOLLOUT, std::move(handler));
}

EventLoop::Subscription EventLoop::Watch(int fd, uint32_t events,
                                         Handler handler) {
  const uint64_t id = next_id_++;
  epoll_event event{.events = events, .data = {.u64 = id}};
  if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event) != 0) {
    throw SystemError("watch", "a descriptor");
  }
  watches_[id] = std::move(handler);
  return {this, [id, fd](EventLoop* loop) {
            epoll_ctl(loop->epoll_.get(), EPOLL_CTL_DEL, fd, nullptr);
            loop->watches_.erase(id);
          }};
}

EventLoop::Subscription EventLoop::After(double seconds, Handler handler) {
  const std::pair key(SteadyTime() + seconds, next_id_++);
  timers_[key] = std::move(handler);
  return {this, [key](EventLoop* loop) { loop->timers_.erase(key); }};
}

void EventLoop::Post(Handler task) {
  tasks_.Post(std::move(task));
  eventfd_write(wake_.get(), 1);
}

int EventLoop::MillisecondsToNextTimer() const {
  if (timers_.empty()) return -1;
  const double seconds = timers_.begin()->first.first - SteadyTime();
  return static_cast<int>(std::ceil(std::clamp(seconds, 0.0, 3600.0) * 1000));
}

void EventLoop::Turn() {
  std::array<epoll_event, 64> events;
  const int count = epoll_wait(epoll_.get(), events.data(), events.size(),
                               MillisecondsToNextTimer());
  for (int i = 0; i < count; ++i) {
    // A copy, as no reference may bind to a member of this packed struct.
    const uint64_t id = events[i].data.u64;
    const auto watch = watches_.find(id);
    // Called through a copy, which outlives the subscription.
    if (watch != watches_.end()) Handler(watch->second)();
  }
  // After a stop and a continue, input that came meanwhile precedes deadlines.
  if (count < 0) return;
  const double now = SteadyTime();
  while (!timers_.empty() && timers_.begin()->first.first <= now) {
    timers_.extract(timers_.begin()).mapped()();
  }
}

}  // namespace tune::internal
