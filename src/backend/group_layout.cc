#include "backend/group_layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "backend/frameworks.h"
#include "base/error.h"
#include "os/machine.h"

namespace tune::internal {
namespace {

bool IsOnHeadsHost(const Host& node) {
  return node.embedded || node.ip.starts_with("127.") || node.ip == "::1";
}

// The head may know a node on its own host by a loopback address, which ranks
// on other hosts cannot use.
std::string AddressInGroup(const Host& node, const std::vector<Grant>& ranks,
                           const FindHost& find) {
  if (!IsOnHeadsHost(node)) return node.ip;
  for (const Grant& rank : ranks) {
    const Host* other = find(rank.node);
    if (other != nullptr && !IsOnHeadsHost(*other))
      return AddressToward(other->ip).value_or(node.ip);
  }
  return node.ip;
}

int LocalRankOf(const std::vector<Grant>& ranks, size_t rank) {
  return static_cast<int>(std::ranges::count(ranks.data(), ranks.data() + rank,
                                             ranks[rank].node, &Grant::node));
}

}  // namespace

GroupLayout::GroupLayout(const GroupRules& rules, const std::string& backend,
                         const std::map<std::string, Backend>& supplied)
    : backend_name_(backend), rules_(rules) {
  if (const auto own = supplied.find(backend); own != supplied.end()) {
    backend_ = own->second;
  } else {
    backend_ = FrameworkBackend(backend).value_or(Backend());
    needs_horovod_store_ = backend == "horovod";
  }
}

std::vector<int> GroupLayout::VisibleTo(const std::vector<Grant>& ranks,
                                        size_t rank) const {
  std::set<int> cards;
  for (const Grant& other : ranks) {
    if (backend_.shares_gpus ? other.node == ranks[rank].node
                             : &other == &ranks[rank])
      cards.insert(other.gpus.begin(), other.gpus.end());
  }
  return {cards.begin(), cards.end()};
}

RankSetup GroupLayout::SetupOf(const Start& start, int rank,
                               const FindHost& find) const {
  const int world_size = static_cast<int>(start.ranks.size());
  return {.gpus = VisibleTo(start.ranks, rank),
          .world_size = world_size,
          .local_rank = LocalRankOf(start.ranks, rank),
          .address = AddressInGroup(*find(start.grant.node), start.ranks, find),
          .reporters = rules_.all_report ? world_size : 1,
          .backend = backend_name_,
          .timeout_s = rules_.timeout_s,
          .serves_horovod_store = needs_horovod_store_ && rank == 0};
}

std::vector<RankPlace> GroupLayout::Places(const Go& go,
                                           const FindHost& find) const {
  std::vector<RankPlace> places;
  std::map<NodeId, int> node_ranks;
  for (size_t rank = 0; rank < go.ranks.size(); ++rank) {
    const Grant& grant = go.ranks[rank];
    // A lost node's group is halted by the next command.
    const Host* node = find(grant.node);
    const std::vector<int> cards = VisibleTo(go.ranks, rank);
    places.push_back(
        {.hostname = node == nullptr ? "" : node->hostname,
         .address =
             node == nullptr ? "" : AddressInGroup(*node, go.ranks, find),
         .interface = go.ready[rank].interface,
         .port = go.ready[rank].port,
         .node_rank =
             node_ranks.emplace(grant.node, node_ranks.size()).first->second,
         .local_rank = LocalRankOf(go.ranks, rank),
         .local_world_size = static_cast<int>(
             std::ranges::count(go.ranks, grant.node, &Grant::node)),
         .gpu = grant.gpus.empty()
                    ? -1
                    : static_cast<int>(std::ranges::find(cards, grant.gpus[0]) -
                                       cards.begin())});
  }
  return places;
}

std::map<std::string, std::string> GroupLayout::VariablesOf(
    const Go& go, int rank, const FindHost& find) const {
  if (backend_.environment == nullptr) return {};
  return CallUserCode("the back end", [&] {
    return backend_.environment(Places(go, find), rank);
  });
}

}  // namespace tune::internal
