// Reads what a trial runs, and what it is given.
#include <fmt/format.h>
#include <re2/re2.h>

#include "model/pareto.h"
#include "model/result.h"
#include "os/process.h"
#include "space/placeholders.h"
#include "spec/spec.h"

namespace tune::internal {
namespace {

NamedPath ReadExistingPath(const Field& field, const Spec& spec) {
  NamedPath path{field.Name(),
                 (spec.base_dir / field.Name()).lexically_normal()};
  std::error_code error;
  if (!std::filesystem::exists(path.absolute, error)) {
    field.Fail(fmt::format("{} does not exist (looked for {})",
                           Quote(field.json()), path.absolute.string()));
  }
  return path;
}

// Numbers and booleans stand for their text.
std::string ReadTemplate(const Field& field, bool may_be_list,
                         const Space& space) {
  std::string text = field.json().is_number() || field.json().is_boolean()
                         ? FormatValue(field.json())
                         : field.Text();
  Strings paths;
  try {
    paths = PlaceholderPaths(text, may_be_list);
  } catch (const InputError& error) {
    field.Fail(error.what());
  }
  for (const std::string& path : paths) RequireParameter(field, path, space);
  return text;
}

void RequireProgram(const Field& field, const Spec& spec) {
  const std::string& name = spec.trainable.command[0];
  // What depends on the config or on `env` shows only when a trial starts.
  if (name.find('{') != std::string::npos || spec.env.contains("PATH") ||
      name == "tunectl")
    return;
  const Environment environment = CurrentEnvironment();
  const auto path = environment.find("PATH");
  if (FindProgram(name, spec.base_dir,
                  path == environment.end() ? "/usr/local/bin:/usr/bin:/bin"
                                            : path->second))
    return;
  std::error_code error;
  std::string hint = "it is not on the PATH";
  if (std::filesystem::is_regular_file(spec.base_dir / name, error)) {
    hint = name.find('/') == std::string::npos
               ? "write \"./" + name + "\", or name its interpreter first"
               : "it is not executable";
  } else if (name.find(' ') != std::string::npos) {
    hint =
        "no shell sees the command, so give each argument as an item of its "
        "own";
  } else if (name.find('/') != std::string::npos) {
    hint = "there is no " + (spec.base_dir / name).lexically_normal().string();
  }
  field.Fail(fmt::format("cannot run {}: {}", Quote(name), hint));
}

void ReadPatterns(const Field& patterns, Spec& spec) {
  Strings names;
  for (const auto& [name, pattern] : patterns.Members()) {
    const RE2 compiled(pattern.Name(), RE2::Quiet);
    if (!compiled.ok())
      pattern.Fail(fmt::format("{} is no valid RE2 pattern: {}",
                               Quote(pattern.json()), compiled.error()));
    if (compiled.NumberOfCapturingGroups() < 1)
      pattern.Expected(
          R"x(a pattern with a group around the value, such as "loss=([-+.\\w]+)")x");
    spec.trainable.stdout_metrics[name] = pattern.Name();
    names.push_back(name);
  }
  if (names.empty()) patterns.Expected("at least one name and its pattern");
  for (const auto& [metric, mode] : ObjectivesOf(spec.rules.study)) {
    if (!spec.trainable.stdout_metrics.contains(metric) &&
        !FieldOf(Result(), metric)) {
      patterns.Fail(fmt::format("there is no pattern for the metric {}{}",
                                Quote(metric), DidYouMean(metric, names)));
    }
  }
}

void ReadCommand(const Field& trainable, Spec& spec) {
  const Field command = trainable.Get("command");
  if (!command.json().is_array() || command.json().empty()) {
    command.Expected(
        R"(a list of arguments, such as ["python3", "train.py"]; no shell sees them)");
  }
  for (const Field& argument : command.Items())
    spec.trainable.command.push_back(ReadTemplate(argument, true, *spec.space));
  if (const auto name = trainable.Find("name"))
    name->Fail("a command has no trainables to pick from");
  if (const auto patterns = trainable.Find("stdout_metrics"))
    ReadPatterns(*patterns, spec);
}

void ReadEnv(const Field& env, Spec& spec) {
  for (const auto& [name, value] : env.Members()) {
    if (name.empty() ||
        name.find_first_of(std::string_view("=\0", 2)) != std::string::npos) {
      value.Fail("this is no name for a variable");
    }
    spec.env[name] = ReadTemplate(value, false, *spec.space);
  }
}

}  // namespace

void RequireParameter(const Field& field, const std::string& path,
                      const Space& space) {
  if (MayHave(space, path)) return;
  Strings known;
  for (const ParameterInfo& parameter : DescribeParameters(space))
    known.push_back(parameter.path);
  field.Fail(fmt::format("`config` has no {}{}; it has: {}", Quote(path),
                         DidYouMean(path, known),
                         known.empty() ? "nothing" : Join(known)));
}

void RequireRunnable(const Experiment& experiment, const Spec& spec) {
  if (Field(experiment.settings).Find("cluster")) return;
  if (spec.trainable.kind != TrainableSpec::Kind::kCommand) return;
  RequireProgram(Field(experiment.settings).Get("trainable").Get("command"),
                 spec);
}

void ReadTrainable(const Field& root, Spec& spec) {
  if (const auto env = root.Find("env")) ReadEnv(*env, spec);
  if (const auto reuse = root.Find("reuse_processes"))
    spec.reuse_processes = reuse->Bool();
  if (const auto files = root.Find("files")) {
    for (const auto& [name, path] : files->Members())
      spec.files[name] = ReadExistingPath(path, spec);
  }
  const Field trainable = root.Get("trainable");
  trainable.AllowKeys({"plugin", "name", "command", "stdout_metrics"});
  const auto plugin = trainable.Find("plugin");
  if (trainable.Find("command")) {
    if (plugin) plugin->Fail("give a `plugin` or a `command`, not both");
    return ReadCommand(trainable, spec);
  }
  if (const auto patterns = trainable.Find("stdout_metrics"))
    patterns->Fail("it needs a `command` to read");
  const auto name = trainable.Find("name");
  if (!plugin && !name) trainable.Expected("a `plugin` or a `command`");
  if (name) spec.trainable.name = name->Name();
  spec.trainable.kind =
      plugin ? TrainableSpec::Kind::kPlugin : TrainableSpec::Kind::kLinked;
  if (plugin) spec.trainable.plugin = ReadExistingPath(*plugin, spec);
}

}  // namespace tune::internal
