#ifndef TUNE_WORKER_USAGE_METER_H_
#define TUNE_WORKER_USAGE_METER_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "model/usage.h"
#include "os/event_loop.h"
#include "worker/memory_watch.h"
#include "worker/process_pool.h"

namespace tune::internal {

// Measures what one attempt, or one rank of it, uses in the processes that it
// has one after another. An AttemptRunner owns it. For the worker's loop only.
class UsageMeter {
 public:
  struct Handlers {
    // With all that the attempt has used so far: at each Stop, and now and then
    // before, so that something is known of an attempt whose node is lost.
    std::function<void(const Usage&, bool is_interim)> measured;
    // It has more memory than it may. The text is the trial's error.
    std::function<void(const std::string&)> over_limit;
  };
  enum class OomKill {
    kNone,
    kOfProgram,
    kPerhapsOfChild,  // One happened just before the program failed.
  };

  UsageMeter(EventLoop& loop, MemoryWatch& watch, Handlers handlers)
      : loop_(loop), watch_(watch), handlers_(std::move(handlers)) {}
  UsageMeter(const UsageMeter&) = delete;
  UsageMeter& operator=(const UsageMeter&) = delete;
  ~UsageMeter();

  // Call it before the process hears of the trial. The process must live until
  // Stop. `limit` is in bytes, and 0 for none.
  void Start(TrialProcess& process, bool has_gpus, int64_t limit);
  // The process has ended, or is idle.
  void Stop();
  // Call it once, when the process has ended, and before Stop.
  OomKill FindOomKill();

 private:
  // Since Start. With `resets`, the process's next attempt starts from nothing.
  Usage Measure(bool resets);
  void MeasureAfter(double seconds);

  EventLoop& loop_;
  MemoryWatch& watch_;
  Handlers handlers_;
  TrialProcess* process_ = nullptr;
  MemoryWatch::Id id_ = 0;
  double started_ = 0;
  Usage earlier_;                     // In the attempt's earlier processes.
  Usage latest_;                      // In this one.
  std::shared_ptr<bool> is_started_;  // For tasks that the watch has posted.
  EventLoop::Subscription timer_;
};

// The bytes that the process of this Start is held to; 0 for no limit.
int64_t MemoryLimitOf(const wire::Experiment& experiment,
                      const wire::Start& start);

wire::Message UsageMessage(const wire::AttemptKey& key, const Usage& usage);

}  // namespace tune::internal

#endif  // TUNE_WORKER_USAGE_METER_H_
