#ifndef TUNE_OS_JOB_THREAD_H_
#define TUNE_OS_JOB_THREAD_H_

#include <functional>
#include <thread>
#include <utility>

#include "os/mailbox.h"

namespace tune::internal {

// Runs jobs in order on a thread that starts with the first. Jobs must not
// throw. Post from one thread; destruction waits for all jobs.
class JobThread {
 public:
  ~JobThread() {
    jobs_.Close();
    if (thread_.joinable()) thread_.join();
  }

  void Post(std::function<void()> job) {
    jobs_.Post(std::move(job));
    if (thread_.joinable()) return;
    thread_ = std::thread([this] {
      for (auto jobs = jobs_.Take(); !jobs.empty(); jobs = jobs_.Take()) {
        for (const auto& next : jobs) next();
      }
    });
  }

 private:
  Mailbox<std::function<void()>> jobs_;
  std::thread thread_;
};

}  // namespace tune::internal

#endif  // TUNE_OS_JOB_THREAD_H_
