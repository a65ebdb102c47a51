#include "os/machine.h"

#include <netdb.h>
#include <sched.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <sstream>

namespace tune::internal {
namespace {

// Nothing for a missing file, "max" and -1, which all mean no limit.
std::optional<int64_t> ReadLimit(const Path& file, int word = 0) {
  std::istringstream words(TryReadFile(file).value_or(""));
  int64_t value = 0;
  for (int i = 0; i <= word; ++i) words >> value;
  if (!words || value <= 0) return std::nullopt;
  return value;
}

template <typename T>
void Tighten(std::optional<T>& limit, std::optional<T> other) {
  if (other && (!limit || *other < *limit)) limit = other;
}

std::optional<double> Ratio(std::optional<int64_t> quota,
                            std::optional<int64_t> period) {
  if (!quota || !period) return std::nullopt;
  return static_cast<double>(*quota) / static_cast<double>(*period);
}

void ReadGroup(const Path& dir, CgroupLimits& limits) {
  Tighten(limits.cpus,
          Ratio(ReadLimit(dir / "cpu.max"), ReadLimit(dir / "cpu.max", 1)));
  Tighten(limits.cpus, Ratio(ReadLimit(dir / "cpu.cfs_quota_us"),
                             ReadLimit(dir / "cpu.cfs_period_us")));
  Tighten(limits.memory, ReadLimit(dir / "memory.max"));
  Tighten(limits.memory, ReadLimit(dir / "memory.limit_in_bytes"));
}

}  // namespace

std::vector<Path> OwnCgroups(const Path& root) {
  std::vector<Path> groups;
  std::istringstream lines(TryReadFile(root / "proc/self/cgroup").value_or(""));
  // Each line is ID:CONTROLLERS:PATH, and v2 has no controllers.
  for (std::string id, controllers, group;
       std::getline(lines, id, ':') && std::getline(lines, controllers, ':') &&
       std::getline(lines, group);) {
    const std::string list = "," + controllers + ",";
    if (!controllers.empty() && list.find(",cpu,") == std::string::npos &&
        list.find(",memory,") == std::string::npos) {
      continue;
    }
    // In a container only the mount's top exists, and it has the limits.
    Path dir = root / "sys/fs/cgroup" / controllers;
    groups.push_back(dir);
    for (const Path& part : Path(group).relative_path())
      groups.push_back(dir /= part);
  }
  return groups;
}

CgroupLimits ReadCgroupLimits(const Path& root) {
  CgroupLimits limits;
  for (const Path& group : OwnCgroups(root)) ReadGroup(group, limits);
  return limits;
}

int UsableCpus() {
  cpu_set_t allowed;
  auto cpus =
      static_cast<double>(sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                              ? CPU_COUNT(&allowed)
                              : sysconf(_SC_NPROCESSORS_ONLN));
  cpus = std::min(cpus, ReadCgroupLimits().cpus.value_or(cpus));
  return std::max(1, static_cast<int>(cpus));
}

int64_t UsableMemory() {
  const int64_t installed = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return std::min(installed, ReadCgroupLimits().memory.value_or(installed));
}

std::vector<std::string> VisibleGpus() {
  std::vector<std::string> gpus;
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) {
    std::istringstream names(visible);
    for (std::string name; std::getline(names, name, ',');) {
      std::erase(name, ' ');
      // CUDA sees no device from the first invalid entry on.
      if (name.empty() || name.starts_with('-') || name == "NoDevFiles") break;
      gpus.push_back(name);
    }
    return gpus;
  }
  // CUDA numbers the cards from 0, whatever their device files are called.
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator("/dev", error)) {
    constexpr std::string_view kPrefix = "nvidia";
    const std::string name = entry.path().filename();
    if (name.starts_with(kPrefix) && name != kPrefix &&
        name.find_first_not_of("0123456789", kPrefix.size()) ==
            std::string::npos) {
      gpus.push_back(std::to_string(gpus.size()));
    }
  }
  return gpus;
}

std::string Hostname() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::optional<std::string> AddressToward(const std::string& peer) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(peer.c_str(), "9", &hints, &found) != 0) return std::nullopt;
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found,
                                                             freeaddrinfo);
  const Fd probe(socket(found->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sockaddr_storage storage{};
  auto* own = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof(storage);
  std::array<char, NI_MAXHOST> text{};
  if (connect(probe.get(), found->ai_addr, found->ai_addrlen) != 0 ||
      getsockname(probe.get(), own, &size) != 0 ||
      getnameinfo(own, size, text.data(), text.size(), nullptr, 0,
                  NI_NUMERICHOST) != 0) {
    return std::nullopt;
  }
  return text.data();
}

std::string BootId() {
  static const std::string kId =
      TryReadFile("/proc/sys/kernel/random/boot_id").value_or("");
  return kId;
}

}  // namespace tune::internal
