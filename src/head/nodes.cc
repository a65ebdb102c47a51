#include "head/nodes.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace tune::internal {

namespace {

// With a zero for what is used up.
Json FreeOf(const Bundle& total, const Bundle& free) {
  Bundle listed;
  for (const auto& [name, amount] : total) listed[name] = AmountOf(free, name);
  return BundleToJson(listed);
}

}  // namespace

void Nodes::Await(NodeId id, const NodeJoined& joined) {
  absent_[id] = {joined};
}

std::map<NodeId, std::string> Nodes::Absent() const {
  std::map<NodeId, std::string> names;
  for (const auto& [id, absentee] : absent_) names[id] = absentee.joined.node;
  return names;
}

void Nodes::Join(NodeId id, const wire::Hello& hello, const std::string& ip) {
  absent_.erase(id);
  const int64_t identity = NumberFor(hello.identity());
  for (const auto& [other, absentee] : std::map(absent_)) {
    if (absentee.joined.identity == identity)
      Lose(other, "it has come back without its trials");
  }
  const auto earlier = std::ranges::find_if(nodes_, [&](const auto& entry) {
    return entry.second.identity == hello.identity();
  });
  if (earlier != nodes_.end())
    LoseToCrash(earlier->first, "it has started again");
  Node node{
      {hello.hostname(), ip, hello.embedded()}, hello.name(), hello.identity()};
  const auto is_taken = [&](const auto& entry) {
    return entry.second.name == node.name;
  };
  const auto is_kept = [&](const auto& entry) {
    return entry.second.joined.node == node.name;
  };
  for (int copy = 2; std::ranges::any_of(nodes_, is_taken) ||
                     std::ranges::any_of(absent_, is_kept);
       ++copy)
    node.name = fmt::format("{}-{}", hello.name(), copy);
  Bundle resources;
  for (const wire::Amount& amount : hello.resources())
    resources[amount.name()] = amount.units();
  core_.AddNode(id, node.name, resources);
  if (!node.embedded) core_.AwaitNodes(false);
  NodeJoined joined{node.name, Describe(resources), node.embedded};
  if (outlive_ && !node.embedded) {
    joined.session = static_cast<int64_t>(id);
    joined.identity = identity;
  }
  announce_(joined);
  nodes_[id] = std::move(node);
}

void Nodes::Lose(NodeId id, const std::string& why) {
  const auto lost = nodes_.extract(id);
  const auto awaited = absent_.extract(id);
  if (lost.empty() && awaited.empty()) return;
  if (outlive_) lost_.insert(id);
  server_.Dismiss(id);
  announce_(NodeLeft{
      lost.empty() ? awaited.mapped().joined.node : lost.mapped().name, why});
  core_.LoseNode(id);
}

void Nodes::LoseToCrash(NodeId id, const std::string& why) {
  core_.NoteCrash(id, why);
  Lose(id, why);
}

void Nodes::CountSilence(double seconds, double timeout_s) {
  for (const auto& [id, name] : Absent()) {
    absent_.at(id).silent_s += seconds;
    if (absent_.at(id).silent_s > timeout_s)
      Lose(id, fmt::format("it has not come back within {} s", timeout_s));
  }
  std::vector<NodeId> silent;
  for (auto& [id, node] : nodes_) {
    node.silent_s =
        node.embedded || server_.TakeHeard(id) ? 0 : node.silent_s + seconds;
    if (node.is_silent()) core_.OnSuspension(id);
    if (node.silent_s > timeout_s) silent.push_back(id);
  }
  for (const NodeId id : silent)
    LoseToCrash(id, fmt::format("it has been silent for {} s", timeout_s));
}

Nodes::Node* Nodes::Find(NodeId id) {
  const auto found = nodes_.find(id);
  return found == nodes_.end() ? nullptr : &found->second;
}

Json Nodes::AvailableResources() const {
  Bundle free;
  for (const auto& [id, node] : core_.ledger().nodes()) {
    if (node.draining) continue;
    for (const auto& [name, total] : node.total)
      free[name] += AmountOf(node.free, name);
  }
  return BundleToJson(free);
}

Json Nodes::StatusOf(NodeId id) const {
  const auto found = nodes_.find(id);
  if (found == nodes_.end()) return nullptr;
  const Node& node = found->second;
  const Ledger::Node& held = core_.ledger().nodes().at(id);
  return {{"name", node.name},
          {"hostname", node.hostname},
          {"ip", node.ip},
          {"draining", held.draining},
          {"total", BundleToJson(held.total)},
          {"free", FreeOf(held.total, held.free)}};
}

}  // namespace tune::internal
