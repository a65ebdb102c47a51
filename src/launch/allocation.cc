#include "launch/allocation.h"

#include <re2/re2.h>

#include "base/text.h"
#include "os/run_program.h"

namespace tune::internal {

std::map<std::string, double> AllocatedResources(const Environment& variables) {
  const auto number = [&](const char* name) {
    const auto found = variables.find(name);
    return found == variables.end()
               ? 0
               : ParseNumber(found->second).value_or(0).get<double>();
  };
  constexpr double kMebibyte = 1 << 20;
  const double cpus = number("SLURM_CPUS_ON_NODE");
  const double memory = number("SLURM_MEM_PER_NODE") > 0
                            ? number("SLURM_MEM_PER_NODE")
                            : number("SLURM_MEM_PER_CPU") * cpus;
  // The node's other cards may be visible, but are not this job's.
  std::map<std::string, double> resources = {
      {"gpu", number("SLURM_GPUS_ON_NODE")}};
  if (cpus > 0) resources["cpu"] = cpus;
  if (memory > 0) resources["memory"] = memory * kMebibyte;
  return resources;
}

std::optional<double> ParseSlurmTime(const std::string& text) {
  static const RE2 kTime(R"(\s*(?:(?:(\d+)-)?(\d+):)?(\d+):(\d+)\s*)");
  std::string days;
  std::string hours;
  double minutes = 0;
  double seconds = 0;
  if (!RE2::FullMatch(text, kTime, &days, &hours, &minutes, &seconds))
    return std::nullopt;
  const double all_hours = 24 * std::stod("0" + days) + std::stod("0" + hours);
  return (all_hours * 60 + minutes) * 60 + seconds;
}

std::optional<double> SecondsLeft(const std::string& job) try {
  return ParseSlurmTime(RunProgram(
      {.arguments = {"squeue", "--noheader", "--format=%L", "--jobs=" + job}}));
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace tune::internal
