// The command that prints a trial's output.
#include "analysis/logs.h"

#include <cstdio>

#include "tunectl/common.h"
#include "tunectl/listing.h"

namespace tune::internal {

int LogsCommand(const Arguments& arguments) try {
  const TrialId trial = *TrialArgument(arguments);
  if (arguments.format != "table") {
    if (arguments.follow)
      throw InputError(
          "--follow prints text as it comes, so it takes no --format");
    Json logs = {{"stdout", ""}, {"stderr", ""}};
    ReadLogs(arguments.dir, trial, [&](const Path& log, std::string_view text) {
      const std::string name = log.filename();
      logs[name.substr(0, name.find('.'))].get_ref<std::string&>() += text;
    });
    PrintAsData(arguments.format, logs);
    return 0;
  }
  Path shown;
  const auto print = [&](const Path& log, std::string_view text) {
    if (std::exchange(shown, log) != log) {
      std::fflush(stdout);
      Note("==> " + log.string());
    }
    PrintUsersText(text);
  };
  std::function<bool()> follows;
  if (arguments.follow) follows = [] { return std::fflush(stdout) == 0; };
  ReadLogs(arguments.dir, trial, print, follows);
  if (shown.empty()) Note("the trial has printed nothing");
  return 0;
} catch (const NotFoundError& error) {
  throw InputError(error.what());
}

}  // namespace tune::internal
