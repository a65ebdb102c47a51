#include "analysis/command_line.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "space/placeholders.h"

namespace tune::internal {
namespace {

Strings CommandWords(const Json& command) {
  Strings words;
  for (const Json& word : command) words.push_back(FormatValue(word));
  return words;
}

}  // namespace

PastableCommand CommandLineOf(RecordReader& reader, const Best& best) {
  Json settings = reader.Note("settings");
  const std::string advice =
      fmt::format("`tunectl debug {} {}` runs it as a trial",
                  ShellWord(reader.dir()), best.id);
  const Json& written = settings["trainable"]["command"];
  if (!written.is_array())
    throw InputError("the trainable is C++ code, and has no command line; " +
                     advice);
  const Strings command = CommandWords(written);
  const std::optional<Repeat> repeat = reader.FindTrial(best.id)->repeat;
  const auto expand = [&](const Json& config, const std::string& trial_dir) {
    Substitutions values{&config, best.id, best.seed, trial_dir};
    values.budget = best.result.at("training_iteration");
    if (repeat) values.repeat = repeat->index;
    return ExpandCommand(command, values);
  };
  const Strings words = expand(best.config, best.dir);

  PastableCommand pastable;
  Json origin = reader.Note("origin");
  const Path base_dir =
      origin.is_object() ? origin["base_dir"].get<std::string>() : "";
  if (!base_dir.empty() &&
      base_dir / "" != std::filesystem::current_path() / "" &&
      std::ranges::any_of(words, [&](const Path& word) {
        std::error_code too_long;
        return word == "-m" || (word.is_relative() && !word.empty() &&
                                exists(base_dir / word, too_long));
      })) {
    pastable.line = "cd " + ShellWord(base_dir) + " && ";
  }
  // A program whose arguments name no parameter reads them from its variables.
  if (!best.config.empty() && words == expand(Json::object(), best.dir)) {
    pastable.line +=
        fmt::format("TUNE_CONFIG={} TUNE_SEED={} ",
                    ShellWord(best.dir / "params.json"), best.seed);
  }
  if (repeat) pastable.line += fmt::format("TUNE_REPEAT={} ", repeat->index);
  for (const std::string& word : words) pastable.line += ShellWord(word) + ' ';
  pastable.line.pop_back();

  if (words != expand(best.config, ""))
    pastable.notes.emplace_back(
        "it names the trial's own folder, and may overwrite what is there");
  if (!settings["env"].empty() || !settings["files"].empty() ||
      settings.contains("scaling") || settings.contains("group")) {
    pastable.notes.push_back(
        "the line leaves out the experiment's `env`, `files` and group; " +
        advice);
  }
  return pastable;
}

}  // namespace tune::internal
