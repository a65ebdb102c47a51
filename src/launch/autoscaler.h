#ifndef TUNE_LAUNCH_AUTOSCALER_H_
#define TUNE_LAUNCH_AUTOSCALER_H_

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "core/core.h"
#include "launch/job_pool.h"
#include "os/mailbox.h"

namespace tune::internal {

// The most nodes that the rules allow, beside the head's own `resources`.
Ledger SupplyOf(const LaunchRules& rules, const Bundle& own);

// Has a cluster manager supply the workers that the trials need. For the head's
// thread; the manager is spoken to on another.
class Autoscaler {
 public:
  // What it needs of the head.
  struct Context {
    Core& core;
    std::function<bool(NodeId)> is_embedded;
    std::function<bool(NodeId)> is_silent;
    // Takes a node out of the run.
    std::function<void(NodeId, const std::string& why)> lose;
    // The names of the last head's nodes that are still awaited.
    std::function<std::map<NodeId, std::string>()> absent;
    // Any thread may call `warn`.
    std::function<void(const std::string&)> warn;
    std::function<void(const std::string&)> tell;
    // Fails all runs.
    std::function<void(const std::string& why)> fail;
    std::vector<ExperimentRun*> runs;
    Bundle own_resources;  // Those of the head's worker.
  };

  Autoscaler(const LaunchContext& launch, Context context);
  // Cancels all jobs, and waits for that, unless LeaveJobs has been called.
  ~Autoscaler();

  // The jobs go on, for the next head.
  void LeaveJobs() { leaves_jobs_ = true; }

  // Call before the core advances.
  void Update(double now);

 private:
  void RunJobPool(const std::stop_token& stop, const LaunchContext& launch);
  void ApplyReport(const JobPoolReport& report);
  void ReleaseWorkersSetAside();
  void UpdateDemand(double now);
  void ReleaseIdleWorkers(double now,
                          const std::vector<PlacementGroup>& demand);

  const LaunchRules rules_;
  const Context context_;
  // Set if the nodes are those of an allocation, which are all used.
  const std::optional<int64_t> allocated_;
  std::map<int, NodeId> present_;
  std::set<int> departed_;
  std::map<int, NodeId> absent_;
  std::map<int, std::string> set_aside_;  // As in JobDemand.
  std::map<int, double> busy_at_;
  double planned_at_ = 0;
  bool all_joined_ = false;

  std::atomic<bool> leaves_jobs_ = false;
  std::mutex mutex_;
  JobDemand demand_;
  Mailbox<JobPoolReport> reports_;
  std::jthread thread_;
};

}  // namespace tune::internal

#endif  // TUNE_LAUNCH_AUTOSCALER_H_
