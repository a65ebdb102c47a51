// What this machine is, and what this process may use of it.
#ifndef TUNE_OS_MACHINE_H_
#define TUNE_OS_MACHINE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "os/file.h"

namespace tune::internal {

// What control groups let this process use; nothing where they set no limit.
struct CgroupLimits {
  std::optional<double> cpus;
  std::optional<int64_t> memory;
};

// The folders of this process's groups for CPU and memory, v1 or v2, each after
// its parents. Some may not exist. /proc and /sys are looked for under `root`.
std::vector<Path> OwnCgroups(const Path& root = "/");

// The tightest limits of those groups.
CgroupLimits ReadCgroupLimits(const Path& root = "/");

// By affinity and cgroup; whole, and at least 1.
int UsableCpus();
int64_t UsableMemory();

// The entries of CUDA_VISIBLE_DEVICES if it is set, else one for each card.
std::vector<std::string> VisibleGpus();

std::string Hostname();

// This machine's address as seen from the numeric address `peer`, if there is a
// route. Sends nothing.
std::optional<std::string> AddressToward(const std::string& peer);

// Changes with every boot.
std::string BootId();

}  // namespace tune::internal

#endif  // TUNE_OS_MACHINE_H_
