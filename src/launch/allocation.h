// What a process inside a Slurm job learns of that job.
#ifndef TUNE_LAUNCH_ALLOCATION_H_
#define TUNE_LAUNCH_ALLOCATION_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "os/process.h"

namespace tune::internal {

// CPUs, GPUs and memory on this node, in the user's units, as far as Slurm
// says.
std::map<std::string, double> AllocatedResources(const Environment& variables);

// The GPUs in a node's GRES, as `scontrol --details show job` gives them.
int64_t CountGpus(const std::string& gres);
// How many of the job's GPUs each node has. Throws Error.
std::map<std::string, int64_t> GpusByNode(const std::string& job);

// Reads [[DAYS-]HOURS:]MINUTES:SECONDS. Nothing for "UNLIMITED" and the like.
std::optional<double> ParseSlurmTime(const std::string& text);
// Until the job's time limit, if it has one and Slurm can be asked.
std::optional<double> SecondsLeft(const std::string& job);

}  // namespace tune::internal

#endif  // TUNE_LAUNCH_ALLOCATION_H_
