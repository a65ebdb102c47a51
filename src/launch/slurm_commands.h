// Calling Slurm's commands, which take options from the environment too.
#ifndef TUNE_LAUNCH_SLURM_COMMANDS_H_
#define TUNE_LAUNCH_SLURM_COMMANDS_H_

#include <string>

#include "base/text.h"
#include "os/process.h"

namespace tune::internal {

// `variables` without those that would hide our jobs, or change their number or
// shape. All commands then address one cluster; throws InputError if the user
// has named several.
Environment ForSlurmCommands(Environment variables);

// The lines that a command prints in that environment. Throws as RunProgram.
Strings AskSlurm(const Strings& line, const std::string& input = "");

// Removes what describes the tasks of a Slurm job or step. Frameworks would
// take their ranks from it, and srun its defaults.
void EraseSlurmTasks(Environment& variables);

}  // namespace tune::internal

#endif  // TUNE_LAUNCH_SLURM_COMMANDS_H_
