// The command that stops a trial or a run.
#include <fmt/format.h>

#include <chrono>
#include <thread>

#include "record/owner.h"
#include "record/reader.h"
#include "rpc/control.h"
#include "tunectl/common.h"

namespace tune::internal {
namespace {

// So that the next command of a script finds the folder free.
void AwaitEndOfRun(const Path& dir) {
  constexpr std::chrono::milliseconds kPause(20);
  constexpr int kMostPausesOnceEnded = 150;
  const auto owner = Owner::Of(dir);
  for (int pauses = 0; pauses < kMostPausesOnceEnded;) {
    const auto now = Owner::Of(dir);
    if (!owner || !now || now->pid != owner->pid) return;
    if (owner->runs_others &&
        (pauses > 0 || !RecordReader(dir).Note("ended").is_null())) {
      ++pauses;
    }
    std::this_thread::sleep_for(kPause);
  }
}

}  // namespace

int StopCommand(const Arguments& arguments) {
  const auto trial = TrialArgument(arguments);
  AskHead(arguments.dir, trial);
  if (!trial) AwaitEndOfRun(arguments.dir);
  Note(trial ? fmt::format("trial {} is stopped", *trial)
             : "the run has stopped; the command that began it resumes it");
  return 0;
}

}  // namespace tune::internal
