// The state machine at the heart of a head. It does no I/O and reads no clock:
// events and the time go in, and each experiment's outbox fills.
#ifndef TUNE_CORE_CORE_H_
#define TUNE_CORE_CORE_H_

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/experiment_run.h"
#include "placement/ledger.h"

namespace tune::internal {

// Why a pending trial has not started.
struct WaitingTrial {
  TrialId trial = 0;
  std::string reason;
};

// Shares the nodes among experiments. The one that holds the smallest share of
// any resource goes first. A trial may overtake one that does not fit, but only
// a few times, so small trials cannot starve a large one.
class Core {
 public:
  // A request that no node could ever hold is an error after `patience_s`,
  // which gives workers that start together the time to join.
  explicit Core(double patience_s = 0) : patience_s_(patience_s) {}
  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;

  // The reference stays valid.
  ExperimentRun& Add(Rules rules, Plugins plugins);
  ExperimentRun& run(ExperimentId id) {
    return *runs_.at(static_cast<size_t>(id));
  }

  void AddNode(NodeId id, const std::string& name, const Bundle& total);
  // For a node that has just been added, and that has outlived the last head.
  // Returns which of its attempts go on.
  std::vector<AttemptId> Adopt(NodeId id, const std::vector<Recap>& recaps);
  // Starts no more trials there. Those that run go on until they exit or the
  // node is lost.
  void DrainNode(NodeId id);
  // Call before LoseNode, if neither the head nor a cluster manager meant the
  // node to go. Unless it was draining, its trials may be the cause.
  void NoteCrash(NodeId id, const std::string& reason);
  void LoseNode(NodeId id);
  // This node has fallen silent; or without one, the head has woken from a
  // suspension. What that does to groups is not held against them.
  void OnSuspension(std::optional<NodeId> node);
  // While this is set, a request that no node could hold waits for one that
  // can.
  void AwaitNodes(bool awaits) { awaits_nodes_ = awaits; }
  // A launcher can supply these nodes, and no others will join.
  void ExpectNodes(Ledger supply);
  // Why it has not yet, for ExplainWaits.
  void ExplainSupply(std::string reason) { supply_reason_ = std::move(reason); }

  // Call before a batch of events,
  void SetTime(double now);
  // and this after it, to start what can start and end what is over.
  void Advance();

  const Ledger& ledger() const { return ledger_; }
  // A copy in which the nodes that some experiment must avoid take no trials.
  Ledger UsableLedger() const;
  // The nodes that have come, gone or changed in the ledger since the last
  // call.
  std::set<NodeId> TakeChangedNodes() {
    return std::exchange(changed_nodes_, {});
  }
  // For the first few pending trials.
  std::vector<WaitingTrial> ExplainWaits(const ExperimentRun& run) const;

 private:
  // A trial that was tried and did not fit.
  struct Waiter {
    PlacementGroup group;
    int64_t order = 0;
    double since = 0;
    int overtaken = 0;
  };
  using WaiterKey = std::pair<ExperimentId, TrialId>;

  bool TakeTurn(ExperimentRun& run);
  bool TryStarvedTrials(ExperimentRun& run);
  bool HasRoomForMore(const ExperimentRun& run);
  // True if the trial has left the queue.
  bool TryToStart(ExperimentRun& run, TrialId trial);
  bool RefuseIfUnplaceable(ExperimentRun& run, TrialId trial,
                           const Waiter& waiter);
  // Whether `group` must leave room for a trial that has waited since before
  // `order`.
  bool MustYield(const PlacementGroup& group, int64_t order);
  bool Competes(const PlacementGroup& group, const PlacementGroup& waiting);
  // Starts each suspect of crashing its node that can have nodes to itself.
  void IsolateSuspects();
  // Nothing unless the trial is a suspect that waits for that.
  std::optional<PlacementGroup> RequestToRunAlone(const ExperimentRun& run,
                                                  TrialId trial) const;
  bool StartAlone(ExperimentRun& run, TrialId trial,
                  const PlacementGroup& group, const NodeSet& nodes);
  NodeSet AvoidedBy(const ExperimentRun& run, TrialId trial,
                    const PlacementGroup& group) const;
  // By a new trial.
  NodeSet AvoidedBy(const ExperimentRun& run) const;
  // Empty unless the trial waits because of those.
  std::string ExplainAvoidance(const ExperimentRun& run, TrialId trial) const;
  void MarkChanged(const Reservation& reservation);
  double ShareOf(const ExperimentRun& run) const;

  double patience_s_;
  double now_ = 0;
  double last_join_ = 0;
  bool awaits_nodes_ = false;
  bool is_supplied_ = false;
  std::string supply_reason_;
  Ledger ledger_;
  std::set<NodeId> changed_nodes_;
  NodeSet isolated_;  // A suspect runs on them, or waits for them to empty.
  // Every node that has joined, by name: what fitted once may fit again. Under
  // a launcher, those that it can supply.
  Ledger ever_joined_;
  std::map<std::string, NodeId> first_ids_;
  std::vector<std::unique_ptr<ExperimentRun>> runs_;
  std::map<WaiterKey, Waiter> waiters_;
  int64_t next_order_ = 0;
};

}  // namespace tune::internal

#endif  // TUNE_CORE_CORE_H_
