#ifndef TUNE_OS_JOB_H_
#define TUNE_OS_JOB_H_

#include <exception>
#include <functional>
#include <memory>
#include <thread>

#include "os/event_loop.h"

namespace tune::internal {

// Slow work on a thread of its own, followed by `done` on the loop, which gets
// what the work threw and may destroy the job. Destroying a job that is under
// way cancels it and waits for it, and `done` is then not called.
class Job {
 public:
  using Work = std::function<void(const std::stop_token&)>;
  using Done = std::function<void(const std::exception_ptr&)>;

  Job(EventLoop& loop, Work work, Done done)
      : done_(std::make_shared<Done>(std::move(done))),
        thread_([&loop, work = std::move(work),
                 done = std::weak_ptr(done_)](const std::stop_token& stop) {
          std::exception_ptr error;
          try {
            work(stop);
          } catch (...) {
            error = std::current_exception();
          }
          loop.Post([done, error] {
            if (const auto call = done.lock()) (*call)(error);
          });
        }) {}

  // `done` is still called.
  void Cancel() { thread_.request_stop(); }

 private:
  std::shared_ptr<Done> done_;
  std::jthread thread_;
};

}  // namespace tune::internal

#endif  // TUNE_OS_JOB_H_
