#include "head/backends.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "head/nodes.h"
#include "os/machine.h"

namespace tune::internal {
namespace {

using Variables = std::map<std::string, std::string>;
using Ranks = std::vector<RankPlace>;

std::string HostAndPort(const RankPlace& place) {
  const bool is_ipv6 = place.address.find(':') != std::string::npos;
  return is_ipv6 ? fmt::format("[{}]:{}", place.address, place.port)
                 : fmt::format("{}:{}", place.address, place.port);
}

Variables TorchVariables(const Ranks& ranks, int rank) {
  const RankPlace& own = ranks[rank];
  Variables variables = {
      {"MASTER_ADDR", ranks[0].address},
      {"MASTER_PORT", std::to_string(ranks[0].port)},
      {"RANK", std::to_string(rank)},
      {"WORLD_SIZE", std::to_string(ranks.size())},
      {"LOCAL_RANK", std::to_string(own.local_rank)},
      {"LOCAL_WORLD_SIZE", std::to_string(own.local_world_size)},
      {"NODE_RANK", std::to_string(own.node_rank)},
      {"ACCELERATE_TORCH_DEVICE",
       own.gpu < 0 ? "cpu" : fmt::format("cuda:{}", own.gpu)}};
  // Otherwise Gloo goes by the host's name, which often stands for loopback.
  if (!own.interface.empty()) variables["GLOO_SOCKET_IFNAME"] = own.interface;
  if (own.gpu >= 0) variables["TORCH_NCCL_ASYNC_ERROR_HANDLING"] = "1";
  return variables;
}

Variables TensorFlowVariables(const Ranks& ranks, int rank) {
  Json config = {{"task", {{"type", "worker"}, {"index", rank}}}};
  for (const RankPlace& place : ranks)
    config["cluster"]["worker"].push_back(HostAndPort(place));
  return {{"TF_CONFIG", Dump(config)}};
}

// The ranks' nodes, as MPICH takes them: for each run of ranks on one node,
// (that node, 1, their number).
std::string ProcessMapping(const Ranks& ranks) {
  std::string mapping = "(vector";
  for (size_t first = 0, end = 0; first < ranks.size(); first = end) {
    const int node = ranks[first].node_rank;
    while (end < ranks.size() && ranks[end].node_rank == node) ++end;
    mapping += fmt::format(",({},1,{})", node, end - first);
  }
  return mapping + ")";
}

// As horovodrun sets them for Gloo, and mpiexec for MPICH. Horovod goes by what
// it was built with, and crashes if it is told to use anything else.
Variables HorovodVariables(const Ranks& ranks, int rank) {
  const RankPlace& own = ranks[rank];
  const auto across = [&](const RankPlace& other) {
    return other.local_rank == own.local_rank;
  };
  Variables variables = {
      {"PMI_PORT", fmt::format("{}:{}", ranks[0].address, ranks[0].port)},
      {"PMI_ID", std::to_string(rank)},
      {"HOROVOD_GLOO_RENDEZVOUS_ADDR", ranks[0].address},
      {"HOROVOD_GLOO_RENDEZVOUS_PORT", std::to_string(ranks[0].port)},
      {"HOROVOD_HOSTNAME", fmt::format("{}-{}", own.hostname, own.node_rank)},
      {"HOROVOD_RANK", std::to_string(rank)},
      {"HOROVOD_SIZE", std::to_string(ranks.size())},
      {"HOROVOD_LOCAL_RANK", std::to_string(own.local_rank)},
      {"HOROVOD_LOCAL_SIZE", std::to_string(own.local_world_size)},
      {"HOROVOD_CROSS_RANK", std::to_string(std::count_if(
                                 ranks.begin(), ranks.begin() + rank, across))},
      {"HOROVOD_CROSS_SIZE",
       std::to_string(std::ranges::count_if(ranks, across))}};
  if (rank == 0) variables["TUNE_PMI_MAPPING"] = ProcessMapping(ranks);
  if (!own.interface.empty()) variables["HOROVOD_GLOO_IFACE"] = own.interface;
  return variables;
}

bool IsOnHeadsHost(const Nodes::Node& node) {
  return node.embedded || node.ip.starts_with("127.") || node.ip == "::1";
}

// The head may know a node on its own host by a loopback address, which ranks
// on other hosts cannot use.
std::string AddressInGroup(const Nodes::Node& node,
                           const std::vector<Grant>& ranks, Nodes& nodes) {
  if (!IsOnHeadsHost(node)) return node.ip;
  for (const Grant& rank : ranks) {
    const Nodes::Node* other = nodes.Find(rank.node);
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

GroupLayout::GroupLayout(const Spec& spec, const Experiment& experiment) {
  if (!spec.rules.group) return;
  rule_ = *spec.rules.group;
  backend_name_ = spec.backend;
  if (const auto own = experiment.backends.find(spec.backend);
      own != experiment.backends.end()) {
    backend_ = own->second;
  } else if (spec.backend == "torch") {
    backend_ = {TorchVariables, true};
  } else if (spec.backend == "tensorflow") {
    backend_ = {TensorFlowVariables, false};
  } else if (spec.backend == "horovod") {
    backend_ = {HorovodVariables, true};
    needs_horovod_store_ = true;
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

void GroupLayout::CompleteStart(const Start& start, int rank, Nodes& nodes,
                                wire::Start& out) const {
  const std::vector<int> cards = VisibleTo(start.ranks, rank);
  out.mutable_gpus()->Assign(cards.begin(), cards.end());
  wire::Seat& seat = *out.mutable_seat();
  seat.set_world_size(static_cast<int>(start.ranks.size()));
  seat.set_local_rank(LocalRankOf(start.ranks, rank));
  seat.set_address(
      AddressInGroup(*nodes.Find(start.grant.node), start.ranks, nodes));
  seat.set_reporters(rule_.all_report ? seat.world_size() : 1);
  seat.set_backend(backend_name_);
  seat.set_timeout_s(rule_.timeout_s);
  seat.set_serves_horovod_store(needs_horovod_store_ && rank == 0);
}

std::vector<RankPlace> GroupLayout::Places(const Go& go, Nodes& nodes) const {
  std::vector<RankPlace> places;
  std::map<NodeId, int> node_ranks;
  for (size_t rank = 0; rank < go.ranks.size(); ++rank) {
    const Grant& grant = go.ranks[rank];
    // A lost node's group is halted by the next command.
    const Nodes::Node* node = nodes.Find(grant.node);
    const std::vector<int> cards = VisibleTo(go.ranks, rank);
    places.push_back(
        {.hostname = node == nullptr ? "" : node->hostname,
         .address =
             node == nullptr ? "" : AddressInGroup(*node, go.ranks, nodes),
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

void GroupLayout::Complete(const Command& command, Nodes& nodes,
                           wire::Message& message) const {
  const int rank = command.attempt.rank;
  if (const auto* start = std::get_if<Start>(&command.what);
      start != nullptr && !start->ranks.empty()) {
    CompleteStart(*start, rank, nodes, *message.mutable_start());
  }
  const auto* go = std::get_if<Go>(&command.what);
  if (go == nullptr || backend_.environment == nullptr) return;
  for (const auto& [name, value] : Blame("the back end", [&] {
         return backend_.environment(Places(*go, nodes), rank);
       })) {
    wire::NamedText& variable = *message.mutable_go()->add_variables();
    variable.set_name(name);
    variable.set_text(value);
  }
}

}  // namespace tune::internal
