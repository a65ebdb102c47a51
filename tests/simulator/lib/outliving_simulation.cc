// The part of Simulation that plays the head to workers that outlive it.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "rpc/translate.h"
#include "simulator/lib/simulation.h"

namespace tune::internal::sim {
namespace {

std::string NameOfSession(NodeId session) {
  return fmt::format("session{}", static_cast<int64_t>(session));
}

}  // namespace

void Simulation::LetOutlive(size_t index) {
  const NodeId session = machines_[index].session;
  AnnounceJoin(index);
  workers_.back().Outlive({.head =
                               [this] {
                                 return crashed_ ? std::nullopt
                                                 : std::optional(restarts_);
                               },
                           .touch =
                               [this, session] {
                                 if (given_up_.contains(session)) return false;
                                 heard_at_[session] = now();
                                 return true;
                               },
                           .rejoin =
                               [this, index](const wire::Rejoin& rejoin) {
                                 return Readmit(index, rejoin);
                               }});
}

void Simulation::AnnounceJoin(size_t index) {
  const NodeId session = machines_[index].session;
  heard_at_[session] = now();
  for (size_t i = 0; i < experiments_.size(); ++i) {
    run(i).Announce(NodeJoined{.node = NameOfSession(session),
                               .session = static_cast<int64_t>(session)});
  }
}

std::optional<wire::Adopted> Simulation::Readmit(size_t index,
                                                 const wire::Rejoin& rejoin) {
  const Machine& machine = machines_[index];
  if (given_up_.contains(machine.session)) return std::nullopt;
  std::vector<Recap> recaps;
  for (const wire::Recap& recap : rejoin.recaps())
    recaps.push_back(ToRecap(recap));
  wire::Adopted adopted;
  Turn([&] {
    core_->AddNode(machine.session, fmt::format("node{}", index),
                   machine.resources);
    AnnounceJoin(index);
    for (const AttemptId& attempt : core_->Adopt(machine.session, recaps))
      *adopted.add_attempts() = MessageFor(attempt).attempt();
  });
  return adopted;
}

void Simulation::AwaitInheritedNodes() {
  heard_at_.clear();
  given_up_.clear();
  // Workers come back one by one, and a trial may need them all.
  core_->AwaitNodes(true);
  for (size_t index = 0; index < experiments_.size(); ++index) {
    for (const auto& [session, joined] : run(index).inherited_nodes())
      heard_at_[session] = now();
  }
}

void Simulation::GiveUp(NodeId session) {
  if (heard_at_.erase(session) == 0) return;
  given_up_.insert(session);
  for (size_t index = 0; index < experiments_.size(); ++index)
    run(index).Announce(NodeLeft{NameOfSession(session), "it is lost"});
  core_->LoseNode(session);
}

void Simulation::WatchNodes() {
  const Faults& faults = world_.faults();
  for (const auto& [session, heard_at] : std::map(heard_at_)) {
    if (now() - heard_at > kNodeTimeoutS) GiveUp(session);
  }
  for (size_t index = 0; index < machines_.size(); ++index) {
    const Machine& machine = machines_[index];
    if (world_.Happens(faults.partition))
      CutOff(index, faults.partition_s * world_.random().Unit());
    if (machine.up && now() >= machine.cut_until &&
        workers_[static_cast<size_t>(machine.session)].is_dead()) {
      GiveUp(machine.session);
      Join(index);
    }
  }
}

void Simulation::RunHeadless(double seconds) {
  crashed_ = true;
  bool is_over = false;
  world_.At(now() + seconds, [&is_over] { is_over = true; });
  while (!is_over) world_.RunNextEvent();
}

void Simulation::CutOff(size_t node, double seconds) {
  Machine& machine = machines_.at(node);
  machine.cut_until = std::max(machine.cut_until, now() + seconds);
  workers_[static_cast<size_t>(machine.session)].CutOff(machine.cut_until);
}

bool Simulation::IsFrozen(size_t node) const {
  return workers_[static_cast<size_t>(machines_.at(node).session)].is_frozen();
}

}  // namespace tune::internal::sim
