#ifndef TUNE_SIMULATOR_LIB_SIMULATION_H_
#define TUNE_SIMULATOR_LIB_SIMULATION_H_

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/core.h"
#include "schedule/catalog.h"
#include "search/plan.h"
#include "search/policy.h"
#include "simulator/lib/auditor.h"
#include "simulator/lib/simulated_worker.h"

namespace tune::internal::sim {

// The JSON members are as in experiment.json.
struct Experiment {
  Trainable trainable;
  Rules rules = {};
  Json config = Json::object();
  std::vector<Json> points = {};
  Json searcher = "random";
  Json scheduler = "fifo";
  SchedulerContext setting = {};  // Its study and stop come from `rules`.
  // In place of `scheduler`.
  std::function<std::unique_ptr<Scheduler>()> own_scheduler = nullptr;
  StopperFactory stopper = nullptr;
  // The resources that a trainable computes.
  std::function<Json(TrialId)> request = nullptr;
};

// So many trials of so many steps, which maximise "score".
Experiment MakeExperiment(int64_t trials, int64_t steps, Trainable trainable);

// Runs the real core, searchers, schedulers and workers' attempts on fake time,
// with seeded faults, all on the caller's thread. It plays the head's loop and
// the record itself, and checks the invariants after every event.
class Simulation {
 public:
  explicit Simulation(Faults faults = {}, uint64_t seed = 0)
      : world_(faults, seed), seed_(seed) {}

  // Changes to the experiment count from the next Restart.
  Experiment& Add(Experiment experiment);
  // Resources as in experiment.json. It joins at once, and again after each
  // restart. Returns its index.
  size_t AddNode(const Json& resources);
  void LoseNode(size_t index);
  // As its worker would on SIGTERM, but lets the trials run on.
  void DrainNode(size_t index);

  // Each returns whether all experiments have ended, and throws a Violation,
  // which names the seed, if an invariant breaks.
  bool RunFor(double seconds);
  bool RunUntil(const std::function<bool()>& condition);
  // It is a Violation if they never end.
  void Run();
  // Kills the head, and all trials that do not outlive it, and runs the same
  // command again.
  void Restart(bool retry_failed = false);

  // These three are for workers that outlive their head. The first kills it,
  // and lets time pass; the next that runs starts another.
  void RunHeadless(double seconds);
  void CutOff(size_t node, double seconds);
  bool IsFrozen(size_t node) const;

  double now() const { return world_.now(); }
  int restarts() const { return restarts_; }
  Core& core() { return *core_; }
  ExperimentRun& run(size_t experiment = 0) {
    return core_->run(static_cast<ExperimentId>(experiment));
  }
  const TrialTable& trials(size_t experiment = 0) {
    return run(experiment).trials();
  }
  const std::vector<Result>& HistoryOf(TrialId trial,
                                       size_t experiment = 0) const {
    return experiments_.at(experiment).auditor.HistoryOf(trial);
  }
  const World::Disk& disk() const { return world_.disk(); }

  const std::vector<Entry>& record() const { return experiments_.at(0).record; }
  // The committed entries of one type.
  template <typename T>
  std::vector<T> Entries(size_t experiment = 0) const {
    std::vector<T> found;
    for (const Entry& entry : experiments_.at(experiment).record) {
      if (const T* match = std::get_if<T>(&entry)) found.push_back(*match);
    }
    return found;
  }
  std::vector<Action> Decisions(Action::Kind kind) const;

 private:
  // An experiment with its record, which outlasts restarts of the head.
  struct Tracked {
    Experiment experiment;
    std::vector<Entry> record = {};
    Auditor auditor = {};
    double elapsed_s = 0;
    std::unique_ptr<Plan> plan = nullptr;
    std::unique_ptr<TrainingPolicy> policy = nullptr;
    std::unique_ptr<Searcher> searcher = nullptr;
    std::unique_ptr<Deployment> deployment = nullptr;
  };

  // It begins a new session, as a new node, each time that it joins.
  struct Machine {
    Bundle resources;
    bool up = true;
    NodeId session{};
    double cut_until = 0;
  };

  void Open(Tracked& tracked, bool retry_failed);
  void Join(size_t index);
  void Tick();
  // One turn of the head's loop, around an event.
  void Turn(const std::function<void()>& event);
  void Commit(size_t index, const Outbox& outbox);
  void CarryOut(size_t index, Outbox outbox);
  void InjectNodeLoss();
  void CheckLedger();
  bool AllEnded();
  // As World::At, unless this head is gone by then.
  void AtHead(double time, std::function<void()> event);

  // outliving_simulation.cc: the head's side of workers that outlive it.
  bool outlives() const { return world_.faults().outlive_s > 0; }
  void LetOutlive(size_t index);
  void AnnounceJoin(size_t index);
  std::optional<wire::Adopted> Readmit(size_t index,
                                       const wire::Rejoin& rejoin);
  void AwaitInheritedNodes();
  // Once a second: injects partitions, and loses and joins nodes.
  void WatchNodes();
  void GiveUp(NodeId session);

  World world_;
  uint64_t seed_;
  std::deque<Tracked> experiments_;
  std::vector<Machine> machines_;
  std::deque<SimulatedWorker> workers_;  // By NodeId.
  std::unique_ptr<Core> core_;
  // Of earlier heads, whose commands may still be on their way.
  std::vector<std::unique_ptr<Deployment>> old_deployments_;
  // When this head last heard each node that it has, or waits for.
  std::map<NodeId, double> heard_at_;
  std::set<NodeId> given_up_;
  bool crashed_ = false;
  int restarts_ = -1;
};

}  // namespace tune::internal::sim

#endif  // TUNE_SIMULATOR_LIB_SIMULATION_H_
