#include "core/core.h"

#include <algorithm>
#include <set>

#include "base/error.h"

namespace tune::internal {
namespace {

constexpr int kMostOvertakes = 4;

std::set<std::string> ResourcesOf(const PlacementGroup& group) {
  std::set<std::string> names;
  for (const Bundle& bundle : group.bundles) {
    for (const auto& [name, amount] : bundle) names.insert(name);
  }
  return names;
}

PlacementGroup OnlyResource(PlacementGroup group, const std::string& name) {
  for (Bundle& bundle : group.bundles) {
    std::erase_if(bundle,
                  [&](const auto& entry) { return entry.first != name; });
  }
  return group;
}

}  // namespace

ExperimentRun& Core::Add(Rules rules, Plugins plugins) {
  return *runs_.emplace_back(std::make_unique<ExperimentRun>(
      static_cast<ExperimentId>(runs_.size()), std::move(rules),
      std::move(plugins), ledger_));
}

void Core::AddNode(NodeId id, const std::string& name, const Bundle& total) {
  ledger_.AddNode(id, name, total);
  changed_nodes_.insert(id);
  if (!is_supplied_)
    ever_joined_.AddNode(first_ids_.emplace(name, id).first->second, name,
                         total);
  last_join_ = now_;
  for (const auto& run : runs_) run->judge().OnNodeJoined(id, name);
}

std::vector<AttemptId> Core::Adopt(NodeId id,
                                   const std::vector<Recap>& recaps) {
  std::vector<AttemptId> adopted;
  for (const auto& run : runs_) {
    ledger_.Restore(run->GrantsOn(id));
    for (const AttemptId& attempt : run->Adopt(id, recaps))
      adopted.push_back(attempt);
  }
  return adopted;
}

void Core::ExpectNodes(Ledger supply) {
  ever_joined_ = std::move(supply);
  is_supplied_ = true;
  // A launcher gives the same names to other machines.
  for (const auto& run : runs_) run->judge().ClearAll("a new run has begun");
}

void Core::DrainNode(NodeId id) {
  ledger_.DrainNode(id);
  changed_nodes_.insert(id);
  for (const auto& run : runs_) run->OnNodeDraining(id);
}

void Core::LoseNode(NodeId id) {
  ledger_.RemoveNode(id);
  changed_nodes_.insert(id);
  for (const auto& run : runs_) run->OnNodeLost(id);
}

void Core::OnSuspension(std::optional<NodeId> node) {
  for (const auto& run : runs_) run->OnSuspension(node);
}

void Core::SetTime(double now) {
  now_ = now;
  for (const auto& run : runs_) run->SetTime(now);
}

void Core::MarkChanged(const Reservation& reservation) {
  for (const Grant& grant : reservation) changed_nodes_.insert(grant.node);
}

double Core::ShareOf(const ExperimentRun& run) const {
  double share = 0;
  for (const auto& [name, held] : run.holdings()) {
    const int64_t total = std::max<int64_t>(1, AmountOf(ledger_.total(), name));
    share =
        std::max(share, static_cast<double>(held) / static_cast<double>(total));
  }
  return share;
}

void Core::Advance() {
  std::vector<ExperimentRun*> order;
  for (const auto& run : runs_) {
    for (const Reservation& freed : run->TakeFreed()) {
      ledger_.Release(freed);
      MarkChanged(freed);
    }
    run->ApplyRules();
    order.push_back(run.get());
  }
  std::erase_if(waiters_, [&](const auto& entry) {
    const ExperimentRun& owner = run(entry.first.first);
    return owner.is_ending() ||
           owner.trials()[entry.first.second].status() != TrialStatus::kPending;
  });
  IsolateSuspects();
  // Of equal shares, the one that has had fewer trials goes first.
  const auto claim = [&](const ExperimentRun* run) {
    return std::pair(ShareOf(*run), run->attempts_started());
  };
  for (bool changed = !order.empty(); changed;) {
    std::ranges::sort(order, {}, claim);
    for (ExperimentRun* next : order) {
      changed = TakeTurn(*next);
      // The room is kept for the trial that is on its way.
      if (changed || next->ExpectsTrialSoon()) break;
    }
  }
}

bool Core::TakeTurn(ExperimentRun& run) {
  if (!run.MayStart() || run.is_adding()) return false;
  // Where all trials ask for the same, none could overtake another.
  const bool differ =
      run.requests().BasesDiffer() || run.trials().any_resized();
  const int64_t lookahead = differ ? run.rules().max_pending_trials : 1;
  int64_t tried = 0;
  for (const auto& [ticket, trial] : run.trials().queue()) {
    if (run.IsBackingOff(trial) || RequestToRunAlone(run, trial)) continue;
    if (TryToStart(run, trial)) return true;
    if (++tried >= lookahead) return TryStarvedTrials(run);
  }
  // An experiment with nothing under way queues a trial, to claim its share.
  const bool idle = run.active() == 0 && run.trials().queue().empty();
  return (idle || HasRoomForMore(run)) && run.OfferSlot();
}

// Trials that come back to the queue may stand before one that all yield to.
bool Core::TryStarvedTrials(ExperimentRun& run) {
  for (const auto& [key, waiter] : waiters_) {
    if (key.first == run.id() && waiter.overtaken >= kMostOvertakes &&
        TryToStart(run, key.second)) {
      return true;
    }
  }
  return false;
}

bool Core::HasRoomForMore(const ExperimentRun& run) {
  const auto fits = [&](const PlacementGroup& group) {
    return ledger_.FitsNow(group, AvoidedBy(run)) &&
           !MustYield(group, next_order_);
  };
  if (fits(run.rules().resources.least())) return true;
  // A computed request is known only once its trial exists: go by the last.
  const TrialTable& trials = run.trials();
  return trials.size() > 0 && trials[trials.size() - 1].request &&
         fits(*trials[trials.size() - 1].request);
}

bool Core::TryToStart(ExperimentRun& run, TrialId trial) {
  if (!ledger_.nodes().empty() && run.DecideIfOwed(trial)) return true;
  PlacementGroup group;
  try {
    group = run.requests().NextOf(trial);
  } catch (const InputError& error) {
    run.FailTrial(trial, error.what());
    run.ApplyRules();
    return true;
  }
  const WaiterKey key(run.id(), trial);
  const auto [found, is_new] =
      waiters_.try_emplace(key, Waiter{group, next_order_, now_});
  if (is_new) ++next_order_;
  Waiter& waiter = found->second;
  waiter.group = group;

  auto reservation = MustYield(group, waiter.order)
                         ? std::nullopt
                         : ledger_.Reserve(group, AvoidedBy(run, trial, group));
  if (!reservation && !RefuseIfUnplaceable(run, trial, waiter)) return false;
  if (reservation) {
    MarkChanged(*reservation);
    for (auto& [other_key, other] : waiters_) {
      if (other.order < waiter.order && Competes(group, other.group))
        ++other.overtaken;
    }
    const std::string node = ledger_.nodes().at(reservation->front().node).name;
    run.StartAttempt(trial, std::move(group), std::move(*reservation), node);
  }
  waiters_.erase(found);
  run.ApplyRules();
  return true;
}

bool Core::RefuseIfUnplaceable(ExperimentRun& run, TrialId trial,
                               const Waiter& waiter) {
  if (run.rules().wait_for_resources || awaits_nodes_ ||
      (is_supplied_ ? ledger_.FitsWhenIdle(waiter.group)
                    : ledger_.nodes().empty()) ||
      now_ < std::max(waiter.since, last_join_) + patience_s_ ||
      ever_joined_.FitsWhenIdle(waiter.group) || !run.AbsentTrials().empty()) {
    return false;
  }
  const std::string error =
      (is_supplied_ ? ever_joined_ : ledger_).ExplainMisfit(waiter.group);
  if (!run.requests().BasesDiffer()) {
    run.WindDown({Outcome::kFailed, error});
  } else {
    run.FailTrial(trial, error);
  }
  return true;
}

bool Core::MustYield(const PlacementGroup& group, int64_t order) {
  return std::ranges::any_of(waiters_, [&](const auto& entry) {
    const Waiter& other = entry.second;
    const ExperimentRun& owner = run(entry.first.first);
    return other.order < order && other.overtaken >= kMostOvertakes &&
           owner.MayStart() && Competes(group, other.group) &&
           ledger_.FitsWhenIdle(
               other.group, AvoidedBy(owner, entry.first.second, other.group));
  });
}

// A trial that lacks only a GPU is not kept waiting by those that use CPUs.
bool Core::Competes(const PlacementGroup& group,
                    const PlacementGroup& waiting) {
  std::set<std::string> lacking = ResourcesOf(waiting);
  std::erase_if(lacking, [&](const std::string& name) {
    return ledger_.FitsNow(OnlyResource(waiting, name));
  });
  if (lacking.empty()) lacking = ResourcesOf(waiting);
  return std::ranges::any_of(ResourcesOf(group), [&](const std::string& name) {
    return lacking.contains(name);
  });
}

std::vector<WaitingTrial> Core::ExplainWaits(const ExperimentRun& run) const {
  std::vector<WaitingTrial> waits;
  for (const auto& [ticket, trial] : run.trials().queue()) {
    if (std::ssize(waits) >= run.rules().max_pending_trials) break;
    const auto waiter = waiters_.find({run.id(), trial});
    std::string reason = "other trials are ahead of it";
    if (run.IsBackingOff(trial)) {
      reason = "it failed, and backs off before its retry";
    } else if (!run.MayStart()) {
      reason = run.is_ending() ? "the run is ending"
                               : "max_concurrent_trials are running";
    } else if (std::string why = ExplainAvoidance(run, trial); !why.empty()) {
      reason = std::move(why);
      if (!supply_reason_.empty()) reason += "; " + supply_reason_;
    } else if (waiter != waiters_.end()) {
      const PlacementGroup& group = waiter->second.group;
      reason = ledger_.FitsWhenIdle(group)
                   ? "it needs " + Describe(group) + ", which is not free"
                   : ledger_.ExplainMisfit(group);
      if (!supply_reason_.empty()) reason += "; " + supply_reason_;
    }
    waits.push_back({trial, reason});
  }
  for (const TrialId trial : run.trials().held()) {
    if (std::ssize(waits) < run.rules().max_pending_trials &&
        !run.trials()[trial].attempt_open)
      waits.push_back({trial, "it is paused until `tunectl resume` or `stop`"});
  }
  return waits;
}

}  // namespace tune::internal
