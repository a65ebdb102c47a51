// The commands that steer and watch a live run.
#include <fmt/format.h>

#include <string>

#include "head/add_trial.h"
#include "head/watch.h"
#include "os/signals.h"
#include "rpc/control.h"
#include "spec/settings_file.h"
#include "tunectl/common.h"

namespace tune::internal {
namespace {

Json AssignedValues(const Arguments& arguments, const std::string& command) {
  Json values = Json::object();
  for (const std::string& assignment : arguments.assignments) {
    const auto [key, text] = SplitAssignment(assignment, command);
    if (values.contains(key)) throw InputError(Quote(key) + " is given twice");
    // Values are spelled as for --set, but "/" is left for the space to read.
    SettingsFile holder("-", "{}");
    try {
      holder.Set("value=" + text);
    } catch (const InputError&) {
      throw InputError(fmt::format(
          "{}: {} looks like JSON, but cannot be read; put a string in double "
          "quotes",
          key, Quote(text)));
    }
    values[key] = holder.json().at("value");
  }
  return values;
}

}  // namespace

int AddCommand(const Arguments& arguments) {
  const QueuedTrial queued =
      AddTrial(arguments.dir, AssignedValues(arguments, "add"));
  for (const std::string& warning : queued.warnings)
    Note("warning: the trial will run, though " + warning);
  Note(queued.awaits_next_run
           ? "the trial is queued, and waits for the experiment's next run"
           : "the trial is queued to start next");
  return 0;
}

int SetCommand(const Arguments& arguments) {
  Note(AskHeadToSet(arguments.dir, AssignedValues(arguments, "set")));
  return 0;
}

int PauseCommand(const Arguments& arguments) {
  Note(AskHeadToPause(arguments.dir, *TrialArgument(arguments)));
  return 0;
}

int ResumeCommand(const Arguments& arguments) {
  Note(AskHeadToResume(arguments.dir, *TrialArgument(arguments)));
  return 0;
}

int WatchCommand(const Arguments& arguments) {
  const SignalCounter signals;
  WatchRun(arguments.dir, [&] { return signals.count() == 0; });
  return 0;
}

}  // namespace tune::internal
