#include "worker/settings.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <string_view>

#include "base/error.h"
#include "files/layout.h"
#include "model/pareto.h"
#include "model/result.h"
#include "os/process.h"
#include "os/user_path.h"
#include "space/placeholders.h"
#include "space/settings.h"

namespace tune::internal {
namespace {

constexpr const char* kObjectOfStrings =
    R"({"type": "object", "additionalProperties": {"type": "string"}})";

SettingList TrainableSettings() {
  return {
      {"plugin", takes::Name(), "A library built with tune_add_plugin."},
      {"name", takes::Name(), "Which of the registered trainables."},
      {"command",
       takes::Custom(R"({"type": ["string", "number", "boolean"]})").List(1),
       "A program and its arguments, with placeholders. No shell sees them."},
      {"stdout_metrics",
       takes::Custom(kObjectOfStrings).Or(R"({"const": "json"})"),
       "For an unchanged program: an RE2 pattern with one group for each "
       "metric, or \"json\" for JSON lines."},
      {"metrics_file", takes::Name(),
       "For an unchanged program: the CSV or JSON-lines file that it writes."},
      {"step_key", takes::Name(),
       "The value of an unchanged program that counts its steps."}};
}

NamedPath ReadExistingPath(const Field& field, const Path& base_dir) {
  const Path written = ReadPath(field, base_dir);
  NamedPath path{written, (base_dir / written).lexically_normal()};
  std::error_code error;
  if (!std::filesystem::exists(path.absolute, error)) {
    field.Fail(fmt::format("{} does not exist (looked for {})",
                           Quote(field.json()), path.absolute.string()));
  }
  return path;
}

// Numbers and booleans stand for their text.
std::string ReadPlaceholderText(const Field& field, bool may_be_list,
                                const Space& space) {
  std::string text = field.json().is_number() || field.json().is_boolean()
                         ? FormatValue(field.json())
                         : field.Text();
  Strings paths;
  try {
    paths = PlaceholderPaths(text, may_be_list, [&](const std::string& name) {
      return MayHave(space, name);
    });
  } catch (const InputError& error) {
    field.Fail(error.what());
  }
  for (const std::string& path : paths) RequireParameter(field, path, space);
  return text;
}

void ReadPatterns(const Field& patterns, const WorkerSpecContext& context,
                  WorkerSpec& spec) {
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
  for (const auto& [metric, mode] : ObjectivesOf(context.study)) {
    if (!spec.trainable.stdout_metrics.contains(metric) &&
        !FieldOf(Result(), metric)) {
      patterns.Fail(fmt::format("there is no pattern for the metric {}{}",
                                Quote(metric), DidYouMean(metric, names)));
    }
  }
}

std::string ReadMetricsFile(const Field& field, const Space& space) {
  field.Name();
  std::string path = ReadPlaceholderText(field, false, space);
  const auto has = [&](const char* name) { return HasPlaceholder(path, name); };
  if (!has("tune.trial_dir") && !has("tune.trial_id") &&
      !has("tune.trial_id_padded")) {
    field.Expected(
        R"(a file that no other trial writes, such as "{tune.trial_dir}/log.csv")");
  }
  constexpr std::string_view kInTrialDir = "{tune.trial_dir}/";
  if (path.starts_with(kInTrialDir) &&
      !IsTrialsOwn(path.substr(kInTrialDir.size()))) {
    field.Fail(
        "tunectl writes a file of that name itself; have the program write "
        "into a folder such as {tune.trial_dir}/out");
  }
  return path;
}

// The keys that say where an unchanged program's results are.
void ReadSources(const Field& trainable, const WorkerSpecContext& context,
                 WorkerSpec& spec) {
  TrainableSpec& read = spec.trainable;
  if (const auto printed = trainable.Find("stdout_metrics")) {
    read.stdout_is_json = printed->json() == "json";
    if (!read.stdout_is_json && !printed->json().is_object())
      printed->Expected(R"(an object of patterns, or "json")");
    if (!read.stdout_is_json) ReadPatterns(*printed, context, spec);
  }
  if (const auto file = trainable.Find("metrics_file")) {
    if (read.is_unchanged())
      file->Fail("give `stdout_metrics` or a `metrics_file`, not both");
    read.metrics_file = ReadMetricsFile(*file, context.space);
  }
  const auto step = trainable.Find("step_key");
  if (!step) return;
  read.step_key = step->Name();
  if (!read.is_unchanged())
    step->Fail("it needs `stdout_metrics` or a `metrics_file` to read");
  if (!read.stdout_metrics.empty() &&
      !read.stdout_metrics.contains(read.step_key)) {
    step->Fail("`stdout_metrics` has no pattern for " + Quote(read.step_key));
  }
}

void ReadTrialCommand(const Field& trainable, const WorkerSpecContext& context,
                      WorkerSpec& spec) {
  const Field command = trainable.Get("command");
  if (!command.json().is_array() || command.json().empty()) {
    command.Expected(
        R"(a list of arguments, such as ["python3", "train.py"]; no shell sees them)");
  }
  for (const Field& argument : command.Items())
    spec.trainable.command.push_back(
        ReadPlaceholderText(argument, true, context.space));
  // The other arguments are the program's own text.
  std::string& program = spec.trainable.command[0];
  if (program.starts_with('~') && !exists(context.base_dir / program))
    program = ExpandSetting(command.Items()[0], ExpandHome);
  if (const auto name = trainable.Find("name"))
    name->Fail("a command has no trainables to pick from");
  ReadSources(trainable, context, spec);
}

void ReadEnv(const Field& env, const WorkerSpecContext& context,
             WorkerSpec& spec) {
  for (const auto& [name, value] : env.Members()) {
    if (name.empty() ||
        name.find_first_of(std::string_view("=\0", 2)) != std::string::npos) {
      value.Fail("this is no name for a variable");
    }
    spec.env[name] = ReadPlaceholderText(value, false, context.space);
  }
}

void ReadTrainable(const Field& trainable, const WorkerSpecContext& context,
                   WorkerSpec& spec) {
  AllowSettings(trainable, TrainableSettings());
  const auto plugin = trainable.Find("plugin");
  if (trainable.Find("command")) {
    if (plugin) plugin->Fail("give a `plugin` or a `command`, not both");
    return ReadTrialCommand(trainable, context, spec);
  }
  for (const char* key : {"stdout_metrics", "metrics_file", "step_key"}) {
    if (const auto source = trainable.Find(key))
      source->Fail("it needs a `command` to read");
  }
  const auto name = trainable.Find("name");
  if (!plugin && !name) trainable.Expected("a `plugin` or a `command`");
  if (name) spec.trainable.name = name->Name();
  spec.trainable.kind =
      plugin ? TrainableSpec::Kind::kPlugin : TrainableSpec::Kind::kLinked;
  if (plugin)
    spec.trainable.plugin = ReadExistingPath(*plugin, context.base_dir);
}

void ReadStartFrom(const Field& field, const Path& base_dir, WorkerSpec& spec) {
  const NamedPath path = ReadExistingPath(field, base_dir);
  if (!std::filesystem::is_directory(path.absolute))
    field.Expected("a folder, as a checkpoint is one");
  if (spec.TakesBudget())
    field.Fail("a program that takes {tune.budget} gets no checkpoint");
  spec.files[kStartFromFile] = path;
}

}  // namespace

bool WorkerSpec::TakesBudget() const {
  const auto names_it = [](const std::string& text) {
    return HasPlaceholder(text, "tune.budget");
  };
  return std::ranges::any_of(trainable.command, names_it) ||
         std::ranges::any_of(
             env, [&](const auto& entry) { return names_it(entry.second); });
}

SettingList WorkerSettings() {
  return {
      {.name = "trainable",
       .type = takes::Object(TrainableSettings),
       .help = "What a trial runs.",
       .required = true},
      {"files", takes::Custom(kObjectOfStrings),
       "Files or folders that trials need, by name. Sent once to each node."},
      {.name = "env",
       .type = takes::Custom(
           R"({"type": "object", "additionalProperties": {"type": ["string", "number", "boolean"]}})"),
       .help =
           "Environment variables for trials, with placeholders. Never stored.",
       .in_record = InRecord::kMasked},
      {"reuse_processes", takes::Flag(),
       "Let a process serve one trial after another.",
       Into<&WorkerSpec::reuse_processes>()}};
}

WorkerSpec ReadWorkerSpec(const Field& root, const WorkerSpecContext& context) {
  WorkerSpec spec;
  if (const auto env = root.Find("env")) ReadEnv(*env, context, spec);
  ReadSettings(root, WorkerSettings(), spec);
  if (const auto files = root.Find("files")) {
    for (const auto& [name, path] : files->Members())
      spec.files[name] = ReadExistingPath(path, context.base_dir);
  }
  ReadTrainable(root.Get("trainable"), context, spec);
  if (const auto checkpoint = root.Find("checkpoint")) {
    if (const auto folder = checkpoint->Find("start_from"))
      ReadStartFrom(*folder, context.base_dir, spec);
  }
  return spec;
}

void RequireProgram(const Field& command, const WorkerSpec& spec,
                    const Path& base_dir) {
  const std::string& name = spec.trainable.command[0];
  // What depends on the config or on `env` shows only when a trial starts.
  if (name.find('{') != std::string::npos || spec.env.contains("PATH") ||
      name == "tunectl")
    return;
  const Environment environment = CurrentEnvironment();
  const auto path = environment.find("PATH");
  if (FindProgram(name, base_dir,
                  path == environment.end() ? "/usr/local/bin:/usr/bin:/bin"
                                            : path->second))
    return;
  std::error_code error;
  std::string hint = "it is not on the PATH";
  if (std::filesystem::is_regular_file(base_dir / name, error)) {
    hint = name.find('/') == std::string::npos
               ? "write \"./" + name + "\", or name its interpreter first"
               : "it is not executable";
  } else if (name.find(' ') != std::string::npos) {
    hint =
        "no shell sees the command, so give each argument as an item of its "
        "own";
  } else if (name.find('/') != std::string::npos) {
    hint = "there is no " + (base_dir / name).lexically_normal().string();
  }
  command.Fail(fmt::format("cannot run {}: {}", Quote(name), hint));
}

}  // namespace tune::internal
