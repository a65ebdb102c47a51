// What a worker that Slurm has started learns of its job.
#ifndef TUNE_LAUNCH_ALLOCATION_H_
#define TUNE_LAUNCH_ALLOCATION_H_

#include <map>
#include <optional>
#include <string>

#include "os/process.h"

namespace tune::internal {

// CPUs, GPUs and memory on this node, in the user's units, as far as Slurm
// says.
std::map<std::string, double> AllocatedResources(const Environment& variables);

// Reads [[DAYS-]HOURS:]MINUTES:SECONDS. Nothing for "UNLIMITED" and the like.
std::optional<double> ParseSlurmTime(const std::string& text);
// Until the job's time limit, if it has one and Slurm can be asked.
std::optional<double> SecondsLeft(const std::string& job);

}  // namespace tune::internal

#endif  // TUNE_LAUNCH_ALLOCATION_H_
