// The command that runs one trial in the foreground.
#include <wordexp.h>

#include "debug/debug_trial.h"
#include "os/user_path.h"
#include "tunectl/common.h"

namespace tune::internal {
namespace {

// As a shell would, but without running anything.
Strings SplitWords(const std::string& line) {
  wordexp_t parsed;
  if (wordexp(line.c_str(), &parsed, WRDE_NOCMD) != 0) {
    throw InputError(
        "--under: got " + Quote(line) +
        ", expected a program and its arguments, as in \"gdb --args\"");
  }
  Strings words(parsed.we_wordv, parsed.we_wordv + parsed.we_wordc);
  wordfree(&parsed);
  return words;
}

}  // namespace

int DebugCommand(const Arguments& arguments) try {
  const DebugOptions options{TrialArgument(arguments),
                             arguments.from_checkpoint,
                             SplitWords(arguments.under)};
  for (const std::string& assignment : arguments.assignments) {
    if (options.trial &&
        (assignment.starts_with("config") || assignment.starts_with("seed=")))
      throw InputError("--set " + assignment +
                       ": a trial runs again with its own config and seed; "
                       "leave TRIAL out, and give the file");
  }
  const Path target = arguments.files.at(0);
  if (is_directory(target)) {
    if (!options.trial)
      throw InputError("say which trial to run: tunectl debug " +
                       ShellWord(target) + " TRIAL");
    if (!arguments.storage.empty())
      throw InputError(
          "--storage needs the experiment's file in place of its folder");
    const Path file = arguments.file.empty()
                          ? Path()
                          : ExpandUnlessPresent(arguments.file, ".");
    return DebugTrial(RecordedExperiment(target, file, arguments.assignments),
                      target, options);
  }
  if (!arguments.file.empty())
    throw InputError("--file goes with an experiment's folder, and " +
                     target.string() + " is none");
  int status = 0;
  UseExperiment(target, arguments, [&](const Experiment& experiment) {
    status = DebugTrial(experiment, {}, options);
  });
  return status;
} catch (const NotFoundError& error) {
  throw InputError(error.what());
}

}  // namespace tune::internal
