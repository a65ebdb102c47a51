// The part of Core that keeps trials off nodes: those that an experiment has
// closed, and those that a suspect of crashing its node has to itself.
#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "core/core.h"

namespace tune::internal {
namespace {

// The largest share in use of any resource.
double LoadOf(const Ledger::Node& node) {
  double load = 0;
  for (const auto& [name, total] : node.total) {
    load = std::max(load, 1 - static_cast<double>(AmountOf(node.free, name)) /
                                  static_cast<double>(total));
  }
  return load;
}

// The least loaded nodes that would hold the group once they are idle. Empty if
// there are none.
NodeSet EmptiestNodesFor(const PlacementGroup& group, const Ledger& ledger,
                         const NodeSet& avoided) {
  std::vector<std::pair<double, NodeId>> by_load;
  for (const auto& [id, node] : ledger.nodes()) {
    if (!node.draining && !avoided.contains(id))
      by_load.emplace_back(LoadOf(node), id);
  }
  std::ranges::sort(by_load);
  Ledger idle;
  NodeSet nodes;
  for (const auto& [load, id] : by_load) {
    idle.AddNode(id, "", ledger.nodes().at(id).total);
    if (const auto reservation = idle.Reserve(group)) {
      for (const Grant& grant : *reservation) nodes.insert(grant.node);
      break;
    }
  }
  return nodes;
}

}  // namespace

void Core::NoteCrash(NodeId id, const std::string& reason) {
  const auto node = ledger_.nodes().find(id);
  if (node == ledger_.nodes().end() || node->second.draining) return;
  for (const auto& run : runs_) run->NoteCrash(id, node->second.name, reason);
}

// One that no node could hold waits, or is refused, like any other trial.
std::optional<PlacementGroup> Core::RequestToRunAlone(const ExperimentRun& run,
                                                      TrialId trial) const {
  if (!run.crashes().suspects().contains(trial) || run.is_ending() ||
      run.trials()[trial].status() != TrialStatus::kPending)
    return std::nullopt;
  try {
    PlacementGroup group = run.requests().NextOf(trial);
    if (ledger_.FitsWhenIdle(group)) return group;
  } catch (const InputError&) {
    // TryToStart fails the trial.
  }
  return std::nullopt;
}

void Core::IsolateSuspects() {
  isolated_.clear();
  for (const auto& run : runs_) {
    for (const TrialId trial : run->crashes().suspects())
      isolated_.merge(run->NodesHeldBy(trial));
  }
  // Nodes are emptied for one suspect at a time, so that the rest stay in use.
  bool is_emptying = false;
  for (const auto& run : runs_) {
    for (const TrialId trial : std::set(run->crashes().suspects())) {
      if (RequestToRunAlone(*run, trial)) run->DecideIfOwed(trial);
      const auto group = RequestToRunAlone(*run, trial);
      if (!group) continue;
      waiters_.erase({run->id(), trial});
      NodeSet nodes =
          EmptiestNodesFor(*group, ledger_, AvoidedBy(*run, trial, *group));
      if (nodes.empty()) continue;
      if (StartAlone(*run, trial, *group, nodes) ||
          !std::exchange(is_emptying, true))
        isolated_.merge(nodes);
    }
  }
}

bool Core::StartAlone(ExperimentRun& run, TrialId trial,
                      const PlacementGroup& group, const NodeSet& nodes) {
  if (!run.MayStart() || run.IsBackingOff(trial)) return false;
  NodeSet others;
  for (const auto& [id, node] : ledger_.nodes()) {
    if (!nodes.contains(id) || node.free != node.total) others.insert(id);
  }
  auto reservation = ledger_.Reserve(group, others);
  if (!reservation) return false;
  MarkChanged(*reservation);
  const std::string node = ledger_.nodes().at(reservation->front().node).name;
  run.StartAttempt(trial, group, std::move(*reservation), node);
  return true;
}

NodeSet Core::AvoidedBy(const ExperimentRun& run, TrialId trial,
                        const PlacementGroup& group) const {
  NodeSet avoided = run.judge().AvoidedBy(trial, group);
  avoided.insert(isolated_.begin(), isolated_.end());
  return avoided;
}

NodeSet Core::AvoidedBy(const ExperimentRun& run) const {
  NodeSet avoided = run.requests().closed_nodes();
  avoided.insert(isolated_.begin(), isolated_.end());
  return avoided;
}

Ledger Core::UsableLedger() const {
  Ledger usable = ledger_;
  for (const auto& run : runs_) {
    if (run->is_ending()) continue;
    for (const NodeId id : AvoidedBy(*run)) usable.DrainNode(id);
  }
  return usable;
}

std::string Core::ExplainAvoidance(const ExperimentRun& run,
                                   TrialId trial) const {
  const auto alone = RequestToRunAlone(run, trial);
  const auto waiter = waiters_.find({run.id(), trial});
  if (!alone && waiter == waiters_.end()) return "";
  const PlacementGroup& group = alone ? *alone : waiter->second.group;
  const NodeSet& closed = run.requests().closed_nodes();
  if (ledger_.FitsWhenIdle(group) && !ledger_.FitsWhenIdle(group, closed)) {
    Strings names;
    for (const NodeId id : closed) {
      if (ledger_.nodes().contains(id))
        names.push_back(ledger_.nodes().at(id).name);
    }
    return "it cannot run without " + Join(names) +
           ", on which trials keep failing. Start another worker, or mend the "
           "cause and restart that one. If the cause is in the trials, run "
           "again with --retry-failed (the option `retry_failed` in Python and "
           "C++)";
  }
  return alone ? "it may have taken its node down, so it waits for one to "
                 "itself"
               : "";
}

}  // namespace tune::internal
