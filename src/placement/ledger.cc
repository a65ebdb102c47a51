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
// gives up after a number of backtracks that real groups do not come near.
class Placer {
 public:
  Placer(Nodes& nodes, const Ledger::FreeIndex& free_index,
         const PlacementGroup& group, const NodeSet& avoided)
      : nodes_(nodes),
        free_index_(free_index),
        group_(group),
        avoided_(avoided),
        grants_(group.bundles.size()) {}

  // Leaves the nodes as they were.

  std::optional<Reservation> Run() {
    if (!Place(0)) return std::nullopt;
    for (const Grant& grant : grants_) {
      if (!grant.bundle.empty()) Adjust(nodes_.at(grant.node), grant, 1);
    }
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
    if (used) {
      return std::ranges::any_of(std::set(used_.begin(), used_.end()),
                                 [&](NodeId id) { return PlaceOn(index, id); });
    }
    // Those with enough of the bundle's scarcest resource.
    const Ledger::FreeIndex::mapped_type* candidates = nullptr;
    int64_t needed = 0;
    for (const auto& [name, amount] : group_.bundles[index]) {
      const auto found = free_index_.find(name);
      if (found == free_index_.end()) return false;
      if (candidates != nullptr && candidates->size() <= found->second.size())
        continue;
      candidates = &found->second;
      needed = amount;
    }
    return std::any_of(candidates->lower_bound({needed, NodeId{INT64_MIN}}),
                       candidates->end(), [&](const auto& entry) {
                         return !used_.contains(entry.second) &&
                                PlaceOn(index, entry.second);
                       });
  }

  bool PlaceOn(size_t index, NodeId id) {
    if (backtracks_left_ <= 0 || avoided_.contains(id)) return false;
    Ledger::Node& node = nodes_.at(id);
    auto grant = Offer(id, node, group_.bundles[index],
                       group_.max_cpu_fraction_per_node);
    if (!grant) return false;
    grants_[index] = std::move(*grant);
    Adjust(node, grants_[index], -1);
    const auto use = used_.insert(id);
    if (Place(index + 1)) return true;
    used_.erase(use);
    Adjust(node, grants_[index], 1);
    --backtracks_left_;
    return false;
  }

  Nodes& nodes_;
  const Ledger::FreeIndex& free_index_;
  const PlacementGroup& group_;
  const NodeSet& avoided_;
  Reservation grants_;
  std::multiset<NodeId> used_;
  int backtracks_left_ = 10000;
};

}  // namespace

void Ledger::AddNode(NodeId id, std::string name, const Bundle& total) {
  RemoveNode(id);
  for (const auto& [resource, amount] : total) total_[resource] += amount;
  nodes_[id] = {std::move(name), total, total,
                std::vector<int64_t>(AmountOf(total, "gpu") / kWhole, kWhole)};
  AddToIndex(id, nodes_[id]);
  fits_when_idle_.clear();
}

void Ledger::AddToIndex(NodeId id, const Node& node) {
  for (const auto& [name, amount] : node.free) {
    if (amount > 0 && !node.draining) free_index_[name].emplace(amount, id);
  }
}

void Ledger::RemoveFromIndex(NodeId id, const Node& node) {
  for (const auto& [name, amount] : node.free)
    free_index_[name].erase({amount, id});
}

void Ledger::DrainNode(NodeId id) {
  const auto node = nodes_.find(id);
  if (node == nodes_.end() || std::exchange(node->second.draining, true))
    return;
  RemoveFromIndex(id, node->second);
  fits_when_idle_.clear();
  for (const auto& [name, amount] : node->second.total) total_[name] -= amount;
  std::erase_if(total_, [](const auto& entry) { return entry.second == 0; });
}

void Ledger::RemoveNode(NodeId id) {
  DrainNode(id);
  nodes_.erase(id);
}

std::optional<Reservation> Ledger::Find(const PlacementGroup& group,
                                        const NodeSet& avoided) {
  if (group.strategy == Strategy::kPack && group.bundles.size() > 1) {
    PlacementGroup on_one_node = group;
    on_one_node.strategy = Strategy::kStrictPack;
    if (auto reservation =
            Placer(nodes_, free_index_, on_one_node, avoided).Run())
      return reservation;
  }
  return Placer(nodes_, free_index_, group, avoided).Run();
}

void Ledger::AdjustFree(const Reservation& reservation, int sign) {
  for (const Grant& grant : reservation) {
    const auto node = nodes_.find(grant.node);
    if (node == nodes_.end()) continue;
    RemoveFromIndex(grant.node, node->second);
    Adjust(node->second, grant, sign);
    AddToIndex(grant.node, node->second);
  }
}

std::optional<Reservation> Ledger::Reserve(const PlacementGroup& group,
                                           const NodeSet& avoided) {
  auto reservation = Find(group, avoided);
  if (reservation) AdjustFree(*reservation, -1);
  return reservation;
}

void Ledger::Release(const Reservation& reservation) {
  AdjustFree(reservation, 1);
}

bool Ledger::FitsNow(const PlacementGroup& group, const NodeSet& avoided) {
  return Find(group, avoided).has_value();
}

bool Ledger::FitsWhenIdle(const PlacementGroup& group,
                          const NodeSet& avoided) const {
  constexpr size_t kMostRemembered = 1024;
  if (fits_when_idle_.size() == kMostRemembered) fits_when_idle_.clear();
  std::map<PlacementGroup, bool>& answers = fits_when_idle_[avoided];
  if (const auto known = answers.find(group); known != answers.end())
    return known->second;
  if (answers.size() == kMostRemembered) answers.clear();
  Ledger idle;
  for (const auto& [id, node] : nodes_) {
    if (!node.draining) idle.AddNode(id, node.name, node.total);
  }
  return answers[group] = idle.FitsNow(group, avoided);
}

std::string Ledger::ExplainMisfit(const PlacementGroup& group) const {
  Strings offers;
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
