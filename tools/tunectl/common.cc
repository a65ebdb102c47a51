#include "tunectl/common.h"

#include <fmt/format.h>
#include <unistd.h>

#include <charconv>
#include <cstdio>

#include "analysis/queries.h"
#include "log/standard_error.h"
#include "os/this_process.h"
#include "os/user_path.h"
#include "record/format.h"
#include "record/snapshot.h"
#include "rpc/endpoint.h"
#include "spec/settings_file.h"

namespace tune::internal {
namespace {

// A shell leaves ~ alone in --flag=~/x and in quotes, and a service manager
// everywhere. --storage depends on the experiment's name, so it comes later.
Arguments WithPathsExpanded(Arguments arguments) {
  const auto expand_input = [](std::string& path) {
    if (!path.empty()) path = ExpandUnlessPresent(path, ".");
  };
  for (std::string& file : arguments.files) expand_input(file);
  expand_input(arguments.dir);
  expand_input(arguments.cluster);
  expand_input(arguments.checkpoint);
  arguments.out = ExpandPath(arguments.out);
  arguments.work_dir = ExpandPath(arguments.work_dir);
  return arguments;
}

// The setting `storage` that --storage stands for.
std::string StorageSetting(const std::string& flag, const Json& name) {
  if (flag.find("://") != std::string::npos) return flag;
  return EscapePath(std::filesystem::absolute(
      ExpandUnlessPresent(flag, ".", RecordPath(FormatValue(name)))));
}

}  // namespace

void Print(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
}

void PrintLines(const Strings& lines) {
  for (const std::string& line : lines) Print(Printable(line) + '\n');
}

void PrintUsersText(std::string_view text) {
  static const bool kIsTerminal = isatty(STDOUT_FILENO) != 0;
  Print(kIsTerminal ? Printable(text, true) : std::string(text));
}

void Note(const std::string& text) {
  WriteToStderr(Printable(text, true) + '\n');
  AwaitStderr();
}

int Execute(int (*command)(const Arguments&), const Arguments& written) {
  TuneGrpcForCommand();
  KeepFreedMemoryAtHand();
  if (written.caller != 0) EndWithCaller(written.caller);
  try {
    const Arguments arguments = WithPathsExpanded(written);
    if (!arguments.dir.empty()) RequestSnapshot(arguments.dir);
    if (const auto age =
            arguments.dir.empty() ? std::nullopt : SnapshotAge(arguments.dir)) {
      Note("its head is on another host; this is a snapshot from " +
           FormatDuration(*age) + " ago");
    }
    const int status = command(arguments);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
      throw SystemError("write", "standard output");
    return status;
  } catch (const std::exception& error) {
    if (written.caller != 0) {
      TellCallerOfFailure(error);
    } else {
      Note(std::string("tunectl: ") + error.what());
    }
    return dynamic_cast<const InputError*>(&error) != nullptr ? kExitBadInput
                                                              : kExitFailed;
  }
}

std::pair<std::string, std::string> SplitAssignment(const std::string& text,
                                                    const std::string& what) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos || equals == 0)
    throw InputError(
        fmt::format("{}: got {}, expected KEY=VALUE", what, Quote(text)));
  return {text.substr(0, equals), text.substr(equals + 1)};
}

std::map<std::string, double> DeclaredResources(const Arguments& arguments) {
  std::map<std::string, double> resources;
  const auto declare = [&](const std::string& name, const Json& text,
                           const std::string& flag) {
    const Field amount(text, flag);
    resources[name] = name == "memory" ? static_cast<double>(amount.Bytes())
                                       : amount.NumberIn(0);
  };
  for (const std::string& assignment : arguments.resources) {
    const auto [name, amount] = SplitAssignment(assignment, "--resource");
    declare(ResourceName(name), amount, "--resource " + name);
  }
  if (arguments.cpus) declare("cpu", *arguments.cpus, "--cpus");
  if (arguments.gpus) declare("gpu", *arguments.gpus, "--gpus");
  return resources;
}

std::optional<TrialId> TrialArgument(const Arguments& arguments) {
  if (!arguments.trial) return std::nullopt;
  const std::string digits =
      arguments.trial->substr(arguments.trial->rfind('_') + 1);
  TrialId trial = -1;
  const char* end = digits.data() + digits.size();
  if (std::from_chars(digits.data(), end, trial).ptr != end || trial < 0) {
    throw InputError(
        fmt::format("got {}, expected a trial's number, such as 12",
                    Quote(*arguments.trial)));
  }
  return trial;
}

std::optional<TrialId> ExistingTrial(RecordReader& reader,
                                     const Arguments& arguments) try {
  const auto trial = TrialArgument(arguments);
  if (trial) RequireTrial(reader, *trial);
  return trial;
} catch (const NotFoundError& error) {
  throw InputError(error.what());
}

void UseExperiment(const std::string& file, const Arguments& arguments,
                   const std::function<void(const Experiment&)>& use) {
  const bool has_file = file != "-" || arguments.settings.empty();
  SettingsFile settings =
      has_file ? SettingsFile::Read(file) : SettingsFile(file, "{}");
  const Json replaced = arguments.settings.empty()
                            ? Json::object()
                            : settings.SetEach(ReadFile(arguments.settings));
  for (const std::string& assignment : arguments.assignments)
    settings.Set(assignment);
  Experiment experiment{
      .settings = settings.json(),
      .base_dir = std::filesystem::absolute(file).parent_path(),
      .file = has_file ? std::filesystem::absolute(file) : Path(),
      .parameter_order = settings.ParameterOrder()};
  if (!arguments.storage.empty()) {
    experiment.settings["storage"] =
        StorageSetting(arguments.storage, experiment.settings["name"]);
  }
  try {
    use(experiment);
  } catch (const InputError& error) {
    if (!has_file ||
        replaced.contains(error.key().substr(0, error.key().find('/'))))
      throw;
    throw settings.Locate(error);
  }
}

CheckedExperiment LoadExperiment(const std::string& file,
                                 const Arguments& arguments) {
  CheckedExperiment checked;
  UseExperiment(file, arguments, [&](const Experiment& experiment) {
    checked = CheckExperiment(experiment, arguments.amend);
    if (arguments.cluster.empty()) RequireRunnable(experiment, checked.spec);
  });
  return checked;
}

}  // namespace tune::internal
