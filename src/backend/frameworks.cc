#include "backend/frameworks.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <vector>

#include "json/json.h"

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
      {"NODE_RANK", std::to_string(own.node_rank)}};
  // Otherwise Gloo goes by the host's name, which often stands for loopback.
  if (!own.interface.empty()) variables["GLOO_SOCKET_IFNAME"] = own.interface;
  if (own.gpu < 0) {
    // Otherwise Accelerate forms no group, and each rank trains alone.
    variables["ACCELERATE_USE_CPU"] = "true";
    variables["ACCELERATE_TORCH_DEVICE"] = "cpu";
    return variables;
  }
  variables["TORCH_NCCL_ASYNC_ERROR_HANDLING"] = "1";
  variables["TUNE_GPU_INDEX"] = std::to_string(own.gpu);
  // Accelerate goes by LOCAL_RANK. Told a device, it skips set_device.
  if (own.gpu != own.local_rank)
    variables["ACCELERATE_TORCH_DEVICE"] = fmt::format("cuda:{}", own.gpu);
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
  if (own.gpu >= 0) variables["TUNE_GPU_INDEX"] = std::to_string(own.gpu);
  if (rank == 0) variables["TUNE_PMI_MAPPING"] = ProcessMapping(ranks);
  if (!own.interface.empty()) variables["HOROVOD_GLOO_IFACE"] = own.interface;
  return variables;
}

}  // namespace

std::optional<Backend> FrameworkBackend(const std::string& name) {
  if (name == "torch") return Backend{TorchVariables, true};
  if (name == "tensorflow") return Backend{TensorFlowVariables, false};
  if (name == "horovod") return Backend{HorovodVariables, true};
  return std::nullopt;
}

std::string HorovodStoreProgram() {
  return
#include "horovod_store.inc"
      ;
}

}  // namespace tune::internal
