#include "launch/slurm_commands.h"

#include <fmt/format.h>

#include <map>
#include <sstream>
#include <string>

#include "base/error.h"
#include "os/run_program.h"

namespace tune::internal {

void EraseSlurmTasks(Environment& variables) {
  std::erase_if(variables, [](const auto& variable) {
    return variable.first.starts_with("SLURM_NTASKS");
  });
  for (const char* name :
       {"SLURM_NPROCS", "SLURM_PROCID", "SLURM_LOCALID", "SLURM_NODEID",
        "SLURM_NNODES", "SLURM_GTIDS", "SLURM_TASKS_PER_NODE",
        "SLURM_STEP_NUM_TASKS", "SLURM_STEP_NUM_NODES",
        "SLURM_STEP_TASKS_PER_NODE"}) {
    variables.erase(name);
  }
}

Environment ForSlurmCommands(Environment variables) {
  // Only sbatch reads the second, which wins there.
  std::string cluster;
  for (const char* name : {"SLURM_CLUSTERS", "SBATCH_CLUSTERS"}) {
    if (!variables[name].empty()) cluster = variables[name];
    variables.erase(name);
  }
  // Inside a job, all is about that job, which is on this cluster.
  if (!variables.contains("SLURM_JOB_ID")) {
    if (cluster == "all" || cluster.find(',') != std::string::npos) {
      throw InputError(fmt::format(
          "SBATCH_CLUSTERS or SLURM_CLUSTERS is {}, but must name one cluster",
          Quote(cluster)));
    }
    if (!cluster.empty()) variables["SLURM_CLUSTERS"] = cluster;
    // Left by an allocation, these would reach the workers as their own.
    for (const char* name : {"SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU"})
      variables.erase(name);
  }
  std::erase_if(variables, [](const auto& variable) {
    const std::string& name = variable.first;
    return name.starts_with("SQUEUE_") || name.starts_with("SCANCEL_") ||
           name.starts_with("SLURM_GPUS");
  });
  for (const char* name :
       {"SBATCH_ARRAY_INX", "SBATCH_WAIT", "SLURM_TIME_FORMAT",
        "SLURM_CPUS_PER_GPU", "SLURM_GPU_BIND", "SLURM_TRES_BIND",
        "SLURM_TRES_PER_TASK", "SRUN_CPUS_PER_TASK"}) {
    variables.erase(name);
  }
  EraseSlurmTasks(variables);
  return variables;
}

Strings AskSlurm(const Strings& line, const std::string& input) {
  std::istringstream output(
      RunProgram({.arguments = line,
                  .input = input,
                  .environment = ForSlurmCommands(CurrentEnvironment())}));
  Strings lines;
  for (std::string text; std::getline(output, text);) lines.push_back(text);
  return lines;
}

}  // namespace tune::internal
