#ifndef TUNE_HEAD_FLEET_H_
#define TUNE_HEAD_FLEET_H_

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "head/driver.h"
#include "head/head.h"
#include "head/nodes.h"
#include "launch/crew.h"

namespace tune::internal {

// If the experiments have a `cluster`, returns it, gives `options` credentials
// for this run, and keeps trials off this machine unless they say otherwise.
// Throws InputError.
std::optional<LaunchRules> PrepareLaunch(const std::vector<JobOrder>& orders,
                                         HeadOptions& options);

// Has a cluster manager supply the workers that the trials need. For the head's
// thread; the manager is spoken to on another.
class Fleet {
 public:
  struct Setting {
    Core& core;
    Nodes& nodes;
    Screen& screen;
    std::function<void(const std::string&)> tell;
    std::vector<ExperimentRun*> runs;
    Bundle own_resources;  // Those of the head's worker.
  };

  // `first` lends the jobs its identity, and its folder for their logs.
  Fleet(const LaunchRules& rules, const Cluster& cluster, const Driver& first,
        Setting setting);
  // Cancels all jobs, and waits for that.
  ~Fleet();

  // Call before the core advances.
  void Update(double now);

 private:
  void Serve(const std::stop_token& stop, const LaunchSetting& launch);
  void Hear(const CrewReport& report);
  void Plan(double now);
  void Release(double now, const std::vector<PlacementGroup>& wishes);

  const LaunchRules rules_;
  const Setting setting_;
  // Set if the nodes are those of an allocation, which are all used.
  const std::optional<int64_t> allocated_;
  std::map<int, NodeId> present_;
  std::set<int> departed_;
  std::map<int, double> busy_at_;
  double planned_at_ = 0;
  bool all_joined_ = false;

  std::mutex mutex_;
  CrewOrders orders_;
  Mailbox<CrewReport> reports_;
  std::jthread thread_;
};

}  // namespace tune::internal

#endif  // TUNE_HEAD_FLEET_H_
