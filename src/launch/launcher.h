// What tunectl needs of a cluster manager.
#ifndef TUNE_LAUNCH_LAUNCHER_H_
#define TUNE_LAUNCH_LAUNCHER_H_

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "launch/rules.h"
#include "os/file.h"

namespace tune::internal {

// A job as the cluster manager last described it.
struct JobState {
  // kStuck waits for what will never come.
  enum class Stage { kWaiting, kRunning, kFailed, kStuck, kOver };
  Stage stage = Stage::kOver;
  std::string reason;  // In the manager's words.
  // The notice that it gets of pre-emption, which only a poll finds; or 0.
  double grace_s = 0;
  // For kFailed: the manager ended it, to use its machine for something else.
  bool was_reclaimed = false;
};

// Starts and cancels workers through a cluster manager.
//
// A job is one worker, and is known by the number that ends the worker's name.
// Calls block, and throw Error with the manager's own message. For one thread.
class Launcher {
 public:
  virtual ~Launcher() = default;

  virtual void Submit(int number) = 0;
  // The jobs that this object has submitted. Those left out are over.
  virtual std::map<int, JobState> Poll() = 0;
  virtual void Cancel(int number) = 0;
  // Keeps later jobs off this job's machine, if others will do. Call it before
  // Cancel. `worker` is the name with which the job's worker joined.
  virtual void AvoidMachineOf(int /*number*/, const std::string& /*worker*/) {}
  // Removes all that carries the tag, whichever run made it.
  virtual void CancelAll() = 0;
  // The first call. Takes over the jobs that can join this head, as if it had
  // submitted them, and cancels what else earlier runs left.
  virtual std::map<int, JobState> TakeOver() {
    CancelAll();
    return {};
  }
};

// What a launcher needs to start the workers of one experiment.
struct LaunchContext {
  LaunchRules rules;
  std::string tag;          // The same for every run of an experiment.
  std::string credentials;  // A cluster file on one line.
  Path log_dir;
  // A private folder that the next run finds, if workers outlive the head.
  Path kept_dir = {};
  bool has_last_credentials = false;  // So the last run's workers can join.
};

std::unique_ptr<Launcher> MakeLauncher(const LaunchContext& context);

// How many nodes the Slurm allocation around this process has, if the rules
// call for using it.
std::optional<int64_t> AllocatedNodes(const LaunchRules& rules);
// HOST:PORT for workers to dial, with a port that is free unless one is given.
std::string HeadAddress(const LaunchRules& rules);
// The job of the worker with this name; 0 if it has none.
int JobOfWorker(const std::string& name);

// The rest serves the launchers themselves.
std::unique_ptr<Launcher> MakeBatchLauncher(const LaunchContext& context);
std::unique_ptr<Launcher> MakeStepLauncher(const LaunchContext& context);
std::unique_ptr<Launcher> MakePodLauncher(const LaunchContext& context);

Strings WorkerLine(const LaunchRules& rules, int number,
                   const std::string& cluster_file);

}  // namespace tune::internal

#endif  // TUNE_LAUNCH_LAUNCHER_H_
