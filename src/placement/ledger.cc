#include "placement/ledger.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace tune::internal {
namespace {

using Nodes = std::map<NodeId, Ledger::Node>;

// The fullest cards that still have room, which keeps others whole.
std::optional<std::vector<int>> PickGpus(const Ledger::Node& node,
                                         int64_t amount) {
  std::vector<int> cards;
  if (amount == 0) return cards;
  for (size_t card = 0; card < node.free_by_gpu.size(); ++card) {
    if (node.free_by_gpu[card] >= std::min(amount, kWhole)) {
      cards.push_back(static_cast<int>(card));
    }
  }
  const size_t needed = (amount + kWhole - 1) / kWhole;
  if (cards.size() < needed) return std::nullopt;
  std::ranges::stable_sort(cards, {},
                           [&](int card) { return node.free_by_gpu[card]; });
  cards.resize(needed);
  return cards;
}

std::optional<Grant> Offer(NodeId id, const Ledger::Node& node,
                           const Bundle& bundle, double max_cpu_fraction) {
  if (node.draining) return std::nullopt;
  if (max_cpu_fraction < 1 && bundle.contains("cpu")) {
    const int64_t cpus = AmountOf(node.total, "cpu");
    const int64_t allowed =
        std::llround(max_cpu_fraction * static_cast<double>(cpus));
    const int64_t in_use = cpus - AmountOf(node.free, "cpu") + bundle.at("cpu");
    if (in_use > std::max(allowed, kWhole)) return std::nullopt;
  }
  for (const auto& [name, amount] : bundle) {
    if (AmountOf(node.free, name) < amount) return std::nullopt;
  }
  auto gpus = PickGpus(node, AmountOf(bundle, "gpu"));
  if (!gpus) return std::nullopt;
  return Grant{id, bundle, std::move(*gpus)};
}

// `sign` is -1 to take and 1 to give back.
void Adjust(Ledger::Node& node, const Grant& grant, int sign) {
  for (const auto& [name, amount] : grant.bundle)
    node.free[name] += sign * amount;
  for (const int card : grant.gpus) {
    node.free_by_gpu[card] +=
        sign * std::min(AmountOf(grant.bundle, "gpu"), kWhole);
  }
}

// A depth-first search for a place for every bundle. Packing is NP-hard, so it
// gives up after a number of retreats that real groups do not come near.
class Placer {
 public:
  Placer(Nodes& nodes, const PlacementGroup& group)
      : nodes_(nodes), group_(group), grants_(group.bundles.size()) {}

  std::optional<Reservation> Run() {
    if (!Place(0)) return std::nullopt;
    // An empty bundle shares the node of the first that is not.
    const NodeId home = std::ranges::find_if(grants_, [](const Grant& grant) {
                          return !grant.bundle.empty();
                        })->node;
    for (Grant& grant : grants_) {
      if (grant.bundle.empty()) grant.node = home;
    }
    return std::move(grants_);
  }

 private:
  bool Place(size_t index) {
    if (index == grants_.size()) return true;
    if (group_.bundles[index].empty()) return Place(index + 1);
    const Strategy strategy = group_.strategy;
    const bool packs =
        strategy == Strategy::kPack || strategy == Strategy::kStrictPack;
    if (PlaceAmong(index, /*used=*/packs && !used_.empty())) return true;
    const bool strict = strategy == Strategy::kStrictPack ||
                        strategy == Strategy::kStrictSpread;
    return !strict && !used_.empty() && PlaceAmong(index, /*used=*/!packs);
  }

  // Tries the nodes that the group uses already, or those that it does not.
  bool PlaceAmong(size_t index, bool used) {
    for (auto& [id, node] : nodes_) {
      if (used_.contains(id) != used || retreats_left_ <= 0) continue;
      auto grant = Offer(id, node, group_.bundles[index],
                         group_.max_cpu_fraction_per_node);
      if (!grant) continue;
      grants_[index] = std::move(*grant);
      Adjust(node, grants_[index], -1);
      const auto use = used_.insert(id);
      if (Place(index + 1)) return true;
      used_.erase(use);
      Adjust(node, grants_[index], 1);
      --retreats_left_;
    }
    return false;
  }

  Nodes& nodes_;
  const PlacementGroup& group_;
  Reservation grants_;
  std::multiset<NodeId> used_;
  int retreats_left_ = 10000;
};

}  // namespace

void Ledger::AddNode(NodeId id, std::string name, const Bundle& total) {
  RemoveNode(id);
  for (const auto& [resource, amount] : total) total_[resource] += amount;
  nodes_[id] = {std::move(name), total, total,
                std::vector<int64_t>(AmountOf(total, "gpu") / kWhole, kWhole)};
}

void Ledger::DrainNode(NodeId id) {
  const auto node = nodes_.find(id);
  if (node == nodes_.end() || std::exchange(node->second.draining, true))
    return;
  for (const auto& [name, amount] : node->second.total) total_[name] -= amount;
  std::erase_if(total_, [](const auto& entry) { return entry.second == 0; });
}

void Ledger::RemoveNode(NodeId id) {
  DrainNode(id);
  nodes_.erase(id);
}

std::optional<Reservation> Ledger::Reserve(const PlacementGroup& group) {
  if (group.strategy == Strategy::kPack && group.bundles.size() > 1) {
    PlacementGroup on_one_node = group;
    on_one_node.strategy = Strategy::kStrictPack;
    if (auto reservation = Placer(nodes_, on_one_node).Run())
      return reservation;
  }
  return Placer(nodes_, group).Run();
}

void Ledger::Release(const Reservation& reservation) {
  for (const Grant& grant : reservation) {
    const auto node = nodes_.find(grant.node);
    if (node != nodes_.end()) Adjust(node->second, grant, 1);
  }
}

bool Ledger::FitsNow(const PlacementGroup& group) {
  const auto reservation = Reserve(group);
  if (reservation) Release(*reservation);
  return reservation.has_value();
}

bool Ledger::FitsWhenIdle(const PlacementGroup& group) const {
  Ledger idle;
  for (const auto& [id, node] : nodes_) {
    if (!node.draining) idle.AddNode(id, node.name, node.total);
  }
  return idle.Reserve(group).has_value();
}

std::string Ledger::ExplainMisfit(const PlacementGroup& group) const {
  Words offers;
  for (const auto& [id, node] : nodes_) {
    offers.push_back(node.draining
                         ? node.name + " is leaving"
                         : node.name + " has " + Describe(node.total));
  }
  return fmt::format(
      "a trial needs {}, but {}", Describe(group),
      offers.empty() ? "no node has joined" : Join(offers, "; "));
}

}  // namespace tune::internal
