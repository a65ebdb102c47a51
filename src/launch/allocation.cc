#include "launch/allocation.h"

#include <re2/re2.h>

#include "base/text.h"
#include "launch/slurm_commands.h"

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

int64_t CountGpus(const std::string& gres) {
  // Such as gpu:2(IDX:0-1), gpu:a100:2(IDX:0,3) or gpu:a100(CNT:2).
  static const RE2 kEntry(R"((?:^|,)gpu(?::[^:(,]+)?(?::(\d+)|\(CNT:(\d+)\)))");
  int64_t count = 0;
  re2::StringPiece rest(gres);
  for (std::string listed, counted;
       RE2::FindAndConsume(&rest, kEntry, &listed, &counted);) {
    count += std::stoll(listed + counted);
  }
  return count;
}

std::map<std::string, int64_t> GpusByNode(const std::string& job) {
  static const RE2 kNodes(R"(^\s*Nodes=(\S+) CPU_IDs=.* GRES=(\S+))");
  std::map<std::string, int64_t> gpus;
  for (const std::string& line :
       AskSlurm({"scontrol", "--details", "show", "job", job})) {
    std::string nodes;
    std::string gres;
    if (!RE2::PartialMatch(line, kNodes, &nodes, &gres)) continue;
    for (const std::string& node :
         AskSlurm({"scontrol", "show", "hostnames", nodes})) {
      gpus.emplace(node, CountGpus(gres));
    }
  }
  return gpus;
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
  return ParseSlurmTime(
      Join(AskSlurm({"squeue", "--noheader", "--format=%L", "--jobs=" + job})));
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace tune::internal
