#include "loggers/wandb.h"

#include <fmt/format.h>

#include "loggers/python_bridge.h"
#include "loggers/scalars.h"
#include "loggers/service_options.h"
#include "loggers/wandb_login.h"
#include "os/kept_process.h"
#include "os/user_path.h"

namespace tune::internal {
namespace {

constexpr const char* kWandbScript =
#include "wandb_bridge.inc"
    ;

// The logger's keys as the user gave them, or else their defaults.
struct WandbOptions {
  std::string project;
  std::string entity;
  std::string group;
  std::string mode;
  std::string api_key;
  Strings excludes;
  bool log_config = false;
  bool from_trials = false;
  std::string python = "python3";
};

// How the bridge is started, and what it is sent.
struct WandbTarget {
  Path python;
  Environment variables;
  Strings excludes;
  bool log_config = false;
};

// Keeps a W&B run for each trial. It starts the bridge at the first update, and
// again if that has ended.
class Wandb : public Service {
 public:
  Wandb(WandbTarget target, ServiceContext context)
      : target_(std::move(target)), context_(std::move(context)) {}

  void Send(const TrialUpdate& update) override {
    using enum TrialUpdate::State;
    Json request = {{"id", update.run_id},
                    {"name", update.name},
                    {"config", Json::object()},
                    {"rows", Json::array()},
                    {"waiting", update.state == kWaiting},
                    {"exit_code", nullptr}};
    if (update.is_over())
      request["exit_code"] = update.state == kFailed ? 1 : 0;
    for (const auto& [key, value] : Flatten(update.first_config)) {
      if (!IsExcluded("config/" + key)) request["config"][key] = *value;
    }
    for (const Json& row : update.rows) {
      Json numbers = {{"_timestamp", row["timestamp"]}};
      ForEachScalar(row, target_.log_config,
                    [&](const std::string& key, const Json& number) {
                      if (!IsExcluded(key)) numbers[key] = number;
                    });
      request["rows"].push_back(
          Json::array({row["sequence"], std::move(numbers)}));
    }
    if (!bridge_ || bridge_->has_ended()) {
      Environment variables = target_.variables;
      variables["WANDB_DIR"] = context_.dir;
      bridge_.emplace("wandb", kWandbScript, target_.python, variables,
                      context_);
    }
    bridge_->Ask(request);
  }

  void Finish() override {
    if (bridge_) bridge_->Ask(nullptr);
  }

 private:
  bool IsExcluded(const std::string& key) const {
    return std::ranges::any_of(target_.excludes, [&](const std::string& name) {
      return key == name || key.starts_with(name + '/');
    });
  }

  const WandbTarget target_;
  const ServiceContext context_;
  std::optional<PythonBridge> bridge_;
};

std::string RunKeyCommand(const Field& command, const Path& dir) {
  constexpr double kPatience = 60;
  constexpr size_t kLongestKey = 4096;
  ProgramLine line{.environment = CurrentEnvironment(), .dir = dir};
  for (const Field& word : command.Items())
    line.arguments.push_back(word.Text());
  if (line.arguments.empty()) command.Expected("a program and its arguments");
  EventLoop loop;
  std::string output;
  OutputTail errors;
  const KeptProcess process(loop, line, {.keeper = RequireTool("tune-keeper")},
                            {.started = [](pid_t /*pid*/) {},
                             .output =
                                 [&](bool is_stderr, std::string_view text) {
                                   if (is_stderr) return errors.Add(text);
                                   if (output.size() < kLongestKey)
                                     output += text;
                                 },
                             .ended = [] {}});
  bool late = false;
  const auto timer = loop.After(kPatience, [&] { late = true; });
  while (!process.ended() && !late) loop.Turn();
  if (!process.ended())
    command.Fail("it has not ended after " + FormatDuration(kPatience));
  if (process.status() != 0 || output.empty())
    command.Fail(errors.After("it gave no key, and " + process.Fate()));
  return output;
}

// The key from a file or a command, or else `key`, which may be empty.
std::string ReadWandbKey(const Field& options, std::string key,
                         const Path& dir) {
  const auto file = options.Find("api_key_file");
  const auto command = options.Find("api_key_command");
  if ((file && command) || (options.Find("api_key") && (file || command)))
    options.Fail("give one of api_key, api_key_file and api_key_command");
  if (command) key = RunKeyCommand(*command, dir);
  if (file) {
    try {
      key = ReadFile(dir / ReadPath(*file, dir), 4096);
    } catch (const SystemError& error) {
      file->Fail(error.what());
    }
  }
  key.erase(0, key.find_first_not_of(" \t\r\n"));
  return key.substr(0, key.find_first_of(" \t\r\n"));
}

// The client reads all of these, in the bridge or in a trial.
Environment ReadWandbVariables(const Field& options, const WandbOptions& given,
                               const Path& dir) {
  Environment variables = {{"WANDB_PROJECT", given.project},
                           {"WANDB_ENTITY", given.entity},
                           {"WANDB_RUN_GROUP", given.group},
                           {"WANDB_MODE", given.mode},
                           {"WANDB_BASE_URL", WandbServer()}};
  if (variables["WANDB_PROJECT"].empty())
    options.Fail("it needs a `project`, or WANDB_PROJECT to be set");
  variables["WANDB_API_KEY"] = ReadWandbKey(options, given.api_key, dir);
  if (std::string& key = variables["WANDB_API_KEY"];
      key.empty() && given.mode == "online") {
    key = WandbLoginKey(variables["WANDB_BASE_URL"]);
    if (key.empty()) {
      options.Fail(
          "it needs a key: `wandb login`, api_key, api_key_file, "
          R"(api_key_command or WANDB_API_KEY; "mode": "offline" needs none)");
    }
  }
  std::erase_if(variables, [](const auto& one) { return one.second.empty(); });
  return variables;
}

std::string WithBracesDoubled(std::string_view text) {
  std::string doubled;
  for (const char letter : text)
    doubled.append(letter == '{' || letter == '}' ? 2 : 1, letter);
  return doubled;
}

ServiceLogger LogFromTrials(const Field& options, Environment variables,
                            const std::string& name) {
  for (const char* key : {"python", "excludes", "log_config", "wait_s"}) {
    if (const auto given = options.Find(key))
      given->Fail("it has no use with from_trials, as trials then log alone");
  }
  for (auto& [variable, text] : variables) text = WithBracesDoubled(text);
  variables["WANDB_NAME"] = WithBracesDoubled(name) + "_{tune.trial_id_padded}";
  variables["WANDB_RESUME"] = "allow";
  variables["WANDB_DIR"] = "{tune.trial_dir}";
  return {.trial_environment = [variables](const std::string& uuid) {
    Environment all = variables;
    all["WANDB_RUN_ID"] = uuid + "_{tune.trial_id_padded}";
    return all;
  }};
}

}  // namespace

SettingList WandbSettings() {
  return {{"project", takes::Name(), "Default: WANDB_PROJECT.",
           Into<&WandbOptions::project>()},
          {"entity", takes::Name(), "Default: WANDB_ENTITY.",
           Into<&WandbOptions::entity>()},
          {"group", takes::Name(),
           "Default: WANDB_RUN_GROUP, or else the trainable's name.",
           Into<&WandbOptions::group>()},
          {"mode", takes::OneOf("online|offline"),
           "Default: WANDB_MODE, or else online.", Into<&WandbOptions::mode>()},
          {.name = "api_key",
           .type = takes::Name(),
           .help = "Never stored. Default: WANDB_API_KEY.",
           .target = Into<&WandbOptions::api_key>(),
           .in_record = InRecord::kLeftOut},
          {"api_key_file", takes::Name(), "A file that holds the key."},
          {.name = "api_key_command",
           .type = takes::Name().List(1),
           .help = "A command that prints the key. Never stored.",
           .in_record = InRecord::kLeftOut},
          {"excludes", takes::Name().List(),
           "Keys to leave out; config/KEY for a parameter.",
           Into<&WandbOptions::excludes>()},
          {"log_config", takes::Flag(),
           "Logs the config's numbers with every result.",
           Into<&WandbOptions::log_config>()},
          {"from_trials", takes::Flag(),
           "Trials log by themselves, with wandb.init().",
           Into<&WandbOptions::from_trials>()},
          {"python", takes::Name(), "One that can import wandb.",
           Into<&WandbOptions::python>()}};
}

ServiceLogger ReadWandbLogger(const Field& options,
                              const LoggerContext& context) {
  WandbOptions given{
      .project = VariableOr("WANDB_PROJECT"),
      .entity = VariableOr("WANDB_ENTITY"),
      .group = VariableOr("WANDB_RUN_GROUP", context.trainable.empty()
                                                 ? context.name
                                                 : context.trainable),
      .mode = VariableOr("WANDB_MODE", "online"),
      .api_key = VariableOr("WANDB_API_KEY")};
  ReadSettings(options, WandbSettings(), given);
  const Environment variables =
      ReadWandbVariables(options, given, context.base_dir);
  if (given.from_trials) return LogFromTrials(options, variables, context.name);
  const WandbTarget target{
      .python = FindPython(options, given.python, context.base_dir, "wandb"),
      .variables = variables,
      .excludes = given.excludes,
      .log_config = given.log_config};
  Json destination = target.variables;
  destination.erase("WANDB_API_KEY");
  return {.destination = std::move(destination),
          .connect = [target](const ServiceContext& run) {
            return std::make_unique<Wandb>(target, run);
          }};
}

}  // namespace tune::internal
