#ifndef TUNE_LAUNCH_JOB_POOL_H_
#define TUNE_LAUNCH_JOB_POOL_H_

#include <map>
#include <optional>
#include <set>
#include <string>

#include "launch/launcher.h"

namespace tune::internal {

// The workers that the head has, and how many more it wants. A worker is known
// by its job's number.
struct JobDemand {
  std::set<int> present;   // Joined now,
  std::set<int> departed;  // or earlier.
  int64_t wanted = 0;      // Beyond those that are present.
  // If false, jobs that are under way may stay, but none is added.
  bool may_grow = true;
  // A present worker is not being heard, and its job may tell why.
  bool any_silent = false;
  // Those of `departed` that were set aside, with their workers' names.
  std::map<int, std::string> set_aside = {};
};

// What the head should know after one JobPool::Step.
struct JobPoolReport {
  Strings notices;
  std::string status;  // Why there are no more workers yet; may be empty.
  std::map<int, JobState> ended;  // Present, though their jobs are over.
  std::string fatal_error;        // If set, why there will never be a worker.
  // Set once: the jobs of the last run that go on. All others are over.
  std::optional<std::set<int>> inherited;
};

// Submits and cancels jobs until there are as many workers as the head wants.
// It reads no clock, but blocks on the launcher, so it lives on the
// autoscaler's thread.
class JobPool {
 public:
  JobPool(Launcher& launcher, int64_t max_workers)
      : launcher_(launcher), max_workers_(max_workers) {}

  // Call several times a second; it limits its own calls to the manager. The
  // first call takes over or cancels what earlier runs left.
  JobPoolReport Step(const JobDemand& demand, double now);

 private:
  void TakeOver(double now, JobPoolReport& report);
  void Poll(const JobDemand& demand, double now, JobPoolReport& report);
  void Adjust(const JobDemand& demand, double now);
  void Cancel(int number);
  void BackOff(const std::string& reason, double now, JobPoolReport& report);

  Launcher& launcher_;
  const int64_t max_workers_;
  std::map<int, JobState> jobs_;
  int last_number_ = 0;
  int newest_joined_ = 0;
  bool has_taken_over_ = false;
  bool any_accepted_ = false;
  int failed_starts_ = 0;
  double changed_at_ = 0;
  double polled_at_ = 0;
  double pause_s_ = 0;
  double retry_at_ = 0;
  std::string last_error_;
};

}  // namespace tune::internal

#endif  // TUNE_LAUNCH_JOB_POOL_H_
