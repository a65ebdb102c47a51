#include "launch/launcher.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <sys/socket.h>

#include <array>
#include <cstdlib>

#include "os/machine.h"
#include "os/process.h"
#include "os/user_path.h"

namespace tune::internal {
namespace {

int FreePort() {
  const Fd probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET};
  socklen_t size = sizeof(address);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(probe.get(), generic, size) != 0 ||
      getsockname(probe.get(), generic, &size) != 0) {
    throw SystemError("find", "a free port");
  }
  return ntohs(address.sin_port);
}

// Pods cannot look up the names of machines, or of other Pods.
std::string OwnIp() {
  ifaddrs* list = nullptr;
  if (getifaddrs(&list) != 0) throw SystemError("list", "network interfaces");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(list, freeifaddrs);
  for (const ifaddrs* at = list; at != nullptr; at = at->ifa_next) {
    if (at->ifa_addr == nullptr || at->ifa_addr->sa_family != AF_INET ||
        (at->ifa_flags & (IFF_LOOPBACK | IFF_UP)) != IFF_UP) {
      continue;
    }
    std::array<char, INET_ADDRSTRLEN> text{};
    return inet_ntop(AF_INET,
                     &reinterpret_cast<sockaddr_in*>(at->ifa_addr)->sin_addr,
                     text.data(), text.size());
  }
  throw InputError(
      "this machine has no IPv4 address for Pods to dial: set cluster/address");
}

}  // namespace

std::unique_ptr<Launcher> MakeLauncher(const LaunchContext& context) {
  if (context.rules.type == LaunchRules::Type::kKubernetes)
    return MakePodLauncher(context);
  return AllocatedNodes(context.rules) ? MakeStepLauncher(context)
                                       : MakeBatchLauncher(context);
}

std::optional<int64_t> AllocatedNodes(const LaunchRules& rules) {
  if (rules.type != LaunchRules::Type::kSlurm ||
      std::getenv("SLURM_JOB_ID") == nullptr) {
    return std::nullopt;
  }
  const char* count = std::getenv("SLURM_JOB_NUM_NODES");
  return count == nullptr ? 1 : std::max(1, std::atoi(count));
}

std::string HeadAddress(const LaunchRules& rules) {
  std::string host = rules.address;
  if (host.find(':') != std::string::npos && !host.ends_with(']')) return host;
  if (host.empty())
    host = rules.type == LaunchRules::Type::kSlurm ? Hostname() : OwnIp();
  return fmt::format("{}:{}", host, FreePort());
}

int JobOfWorker(const std::string& name) {
  const size_t at = name.rfind("worker-");
  return at == std::string::npos
             ? 0
             : std::atoi(name.c_str() + at + std::size("worker-") - 1);
}

Strings WorkerLine(const LaunchRules& rules, int number,
                   const std::string& cluster_file) {
  const bool is_slurm = rules.type == LaunchRules::Type::kSlurm;
  // Slurm's nodes share the head's home folder.
  std::string program = is_slurm ? ExpandHome(rules.program) : rules.program;
  if (program.empty())
    program = is_slurm ? FindTool("tunectl").value_or("tunectl") : "tunectl";
  Strings line = {program,
                  "worker",
                  "--launched",
                  "--cluster",
                  cluster_file,
                  "--name",
                  fmt::format("worker-{}", number)};
  Json offer = BundleToJson(rules.resources);
  if (is_slurm) {
    // Slurm tells the worker what it got, which may be more.
    for (const char* name : {"cpu", "gpu", "memory"}) offer.erase(name);
  } else if (!offer.contains("gpu")) {
    offer["gpu"] = 0;
  }
  for (const auto& [name, amount] : offer.items())
    line.push_back(fmt::format("--resource={}={}", name, FormatValue(amount)));
  return line;
}

}  // namespace tune::internal
