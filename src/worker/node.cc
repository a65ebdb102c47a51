#include "worker/node.h"

#include <fmt/format.h>

#include <cstdlib>

#include "os/machine.h"
#include "rpc/channel.h"
#include "rpc/cluster.h"

namespace tune::internal {

NodeOffer NodeOffer::Detect(const std::map<std::string, double>& given) {
  NodeOffer offer{.gpus = VisibleGpus()};
  offer.resources = {{"cpu", UsableCpus() * kWhole},
                     {"gpu", std::ssize(offer.gpus) * kWhole},
                     {"memory", UsableMemory()}};
  for (const auto& [written, amount] : given) {
    const std::string name = ResourceName(written);
    offer.resources[name] = ReadAmount(name, Field(Json(amount), name));
  }
  const int64_t gpu_units = offer.resources["gpu"];
  if (gpu_units % kWhole != 0)
    throw InputError("gpu: a node has a whole number of GPUs");
  const auto count = static_cast<size_t>(gpu_units / kWhole);
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
      visible != nullptr && count > offer.gpus.size()) {
    throw InputError(fmt::format("{} declared, but CUDA_VISIBLE_DEVICES is {}",
                                 Count(static_cast<int64_t>(count), "GPU"),
                                 Quote(visible)));
  }
  while (offer.gpus.size() < count)
    offer.gpus.push_back(std::to_string(offer.gpus.size()));
  std::erase_if(offer.resources,
                [](const auto& entry) { return entry.second == 0; });
  return offer;
}

wire::Hello NodeOffer::NewHello(const std::string& name,
                                const std::string& identity) const {
  wire::Hello hello;
  hello.set_protocol(kWireProtocol);
  hello.set_session(RandomToken());
  hello.set_name(name);
  hello.set_identity(identity);
  hello.set_hostname(Hostname());
  for (const auto& [resource, units] : resources) {
    wire::Amount& amount = *hello.add_resources();
    amount.set_name(resource);
    amount.set_units(units);
  }
  return hello;
}

}  // namespace tune::internal
