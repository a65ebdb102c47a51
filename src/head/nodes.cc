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

void Nodes::Join(NodeId id, const wire::Hello& hello, const std::string& ip) {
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
  for (int copy = 2; std::ranges::any_of(nodes_, is_taken); ++copy)
    node.name = fmt::format("{}-{}", hello.name(), copy);
  Bundle resources;
  for (const wire::Amount& amount : hello.resources())
    resources[amount.name()] = amount.units();
  core_.AddNode(id, node.name, resources);
  if (!node.embedded) core_.AwaitNodes(false);
  announce_(NodeJoined{node.name, Describe(resources), node.embedded});
  nodes_[id] = std::move(node);
}

void Nodes::Lose(NodeId id, const std::string& why) {
  const auto lost = nodes_.extract(id);
  if (lost.empty()) return;
  server_.Dismiss(id);
  announce_(NodeLeft{lost.mapped().name, why});
  core_.LoseNode(id);
}

void Nodes::LoseToCrash(NodeId id, const std::string& why) {
  core_.NoteCrash(id, why);
  Lose(id, why);
}

void Nodes::CountSilence(double seconds, double timeout_s) {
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
