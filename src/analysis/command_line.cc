#include "analysis/command_line.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "record/past_commands.h"
#include "space/placeholders.h"

namespace tune::internal {
namespace {

bool RunsPythonFunction(const Strings& command) {
  return std::ranges::count(command, "tunectl._trial") > 0;
}

}  // namespace

CommandLines::CommandLines(RecordReader& reader)
    : reader_(reader),
      settings_(reader.Note("settings")),
      present_(CommandIn(settings_)),
      past_(ReadPastCommands(reader)) {}

const Strings& CommandLines::CommandOf(TrialId trial) const {
  return past_.contains(trial) ? *past_.at(trial) : present_;
}

bool CommandLines::Has(TrialId trial) const {
  return !CommandOf(trial).empty() && !RunsPythonFunction(CommandOf(trial));
}

PastableCommand CommandLines::Of(const Best& best, const Path& pasted_in) {
  const std::string advice =
      fmt::format("`tunectl debug {} {}` runs it as a trial",
                  ShellWord(reader_.dir()), best.id);
  const Strings& command = CommandOf(best.id);
  if (command.empty())
    throw InputError("the trainable is C++ code, and has no command line; " +
                     advice);
  if (RunsPythonFunction(command))
    throw InputError(
        "the trainable is a Python function, and has no command line; " +
        advice);
  const std::optional<Repeat> repeat = reader_.FindTrial(best.id)->repeat;
  const auto expand = [&](const Json& config, const std::string& trial_dir) {
    Substitutions values{&config, best.id, best.seed, trial_dir};
    values.budget = best.result.at("training_iteration");
    if (repeat) values.repeat = repeat->index;
    return ExpandCommand(command, values);
  };
  const Strings words = expand(best.config, best.dir);

  PastableCommand pastable;
  Json origin = reader_.Note("origin");
  const Path base_dir =
      origin.is_object() ? origin["base_dir"].get<std::string>() : "";
  if (!base_dir.empty() && base_dir / "" != pasted_in / "" &&
      std::ranges::any_of(words, [&](const Path& word) {
        std::error_code too_long;
        return word == "-m" || (word.is_relative() && !word.empty() &&
                                exists(base_dir / word, too_long));
      })) {
    pastable.line = "cd " + ShellWord(base_dir) + " && ";
  }
  // A program reads its variables if its arguments name no parameter, and may
  // do so anyway if it reports by itself.
  const Json& trainable = settings_["trainable"];
  if ((!trainable.contains("stdout_metrics") &&
       !trainable.contains("metrics_file")) ||
      (!best.config.empty() && words == expand(Json::object(), best.dir))) {
    pastable.line +=
        fmt::format("TUNE_CONFIG={} TUNE_SEED={} ",
                    ShellWord(best.dir / "params.json"), best.seed);
  }
  if (repeat) pastable.line += fmt::format("TUNE_REPEAT={} ", repeat->index);
  for (const std::string& word : words) pastable.line += ShellWord(word) + ' ';
  pastable.line.pop_back();

  if (command != present_)
    pastable.notes.emplace_back(
        "this is what the trial ran; the experiment's `command` has changed "
        "since");
  if (words != expand(best.config, ""))
    pastable.notes.emplace_back(
        "it names the trial's own folder, and may overwrite what is there");
  if (!settings_["env"].empty() || !settings_["files"].empty() ||
      settings_.contains("scaling") || settings_.contains("group")) {
    pastable.notes.push_back(
        "the line leaves out the experiment's `env`, `files` and group; " +
        advice);
  }
  return pastable;
}

PastableCommand CommandLineOf(RecordReader& reader, const Best& best) {
  return CommandLines(reader).Of(best, std::filesystem::current_path());
}

}  // namespace tune::internal
