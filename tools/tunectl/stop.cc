// The command that stops a trial or a run.
#include <fmt/format.h>

#include "rpc/control.h"
#include "tunectl/common.h"

namespace tune::internal {

int StopCommand(const Arguments& arguments) {
  const auto trial = TrialArgument(arguments);
  AskHead(arguments.dir, trial);
  if (!trial) AwaitEndOfRun(arguments.dir);
  Note(trial ? fmt::format("trial {} is stopped", *trial)
             : "the run has stopped; the command that began it resumes it");
  return 0;
}

}  // namespace tune::internal
