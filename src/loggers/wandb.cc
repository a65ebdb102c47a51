#include "loggers/wandb.h"

#include <fmt/format.h>

#include "loggers/scalars.h"
#include "loggers/service_options.h"
#include "loggers/wandb_bridge.h"
#include "os/kept_process.h"

namespace tune::internal {
namespace {

struct WandbSetting {
  Path python;
  Environment variables;
  Strings excludes;
  bool log_config = false;
};

class Wandb : public Service {
 public:
  Wandb(WandbSetting setting, ServiceLink link)
      : setting_(std::move(setting)), link_(std::move(link)) {}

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
      ForEachScalar(row, setting_.log_config,
                    [&](const std::string& key, const Json& number) {
                      if (!IsExcluded(key)) numbers[key] = number;
                    });
      request["rows"].push_back(
          Json::array({row["sequence"], std::move(numbers)}));
    }
    if (!bridge_ || bridge_->has_ended())
      bridge_.emplace(setting_.python, setting_.variables, link_);
    bridge_->Ask(request);
  }

  void Finish() override {
    if (bridge_) bridge_->Ask(nullptr);
  }

 private:
  bool IsExcluded(const std::string& key) const {
    return std::ranges::any_of(setting_.excludes, [&](const std::string& name) {
      return key == name || key.starts_with(name + '/');
    });
  }

  const WandbSetting setting_;
  const ServiceLink link_;
  std::optional<WandbBridge> bridge_;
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

// Empty if there is none.
std::string ReadWandbKey(const Field& options, const Path& dir) {
  const auto file = options.Find("api_key_file");
  const auto command = options.Find("api_key_command");
  if ((file && command) || (options.Find("api_key") && (file || command)))
    options.Fail("give one of api_key, api_key_file and api_key_command");
  std::string key = OptionOrVariable(options, "api_key", "WANDB_API_KEY");
  if (command) key = RunKeyCommand(*command, dir);
  if (file) {
    try {
      key = ReadFile(dir / file->Name(), 4096);
    } catch (const SystemError& error) {
      file->Fail(error.what());
    }
  }
  key.erase(0, key.find_first_not_of(" \t\r\n"));
  return key.substr(0, key.find_first_of(" \t\r\n"));
}

// The client reads all of these, in the bridge or in a trial.
Environment ReadWandbVariables(const Field& options,
                               const LoggerContext& context) {
  const auto mode = options.Find("mode");
  Environment variables = {
      {"WANDB_PROJECT", OptionOrVariable(options, "project", "WANDB_PROJECT")},
      {"WANDB_ENTITY", OptionOrVariable(options, "entity", "WANDB_ENTITY")},
      {"WANDB_RUN_GROUP",
       OptionOrVariable(
           options, "group", "WANDB_RUN_GROUP",
           context.trainable.empty() ? context.name : context.trainable)},
      {"WANDB_MODE",
       mode ? mode->OneOf({"online", "offline"})
            : OptionOrVariable(options, "mode", "WANDB_MODE", "online")}};
  if (variables["WANDB_PROJECT"].empty())
    options.Fail("it needs a `project`, or WANDB_PROJECT to be set");
  variables["WANDB_API_KEY"] = ReadWandbKey(options, context.base_dir);
  if (variables["WANDB_API_KEY"].empty() &&
      variables["WANDB_MODE"] == "online") {
    options.Fail(
        "it needs a key: api_key, api_key_file, api_key_command or "
        R"(WANDB_API_KEY; "mode": "offline" needs none)");
  }
  std::erase_if(variables, [](const auto& one) { return one.second.empty(); });
  return variables;
}

Path ReadPython(const Field& options, const Path& dir) {
  const auto given = options.Find("python");
  const std::string name = given ? given->Name() : "python3";
  const auto python = FindProgram(name, dir, CurrentEnvironment()["PATH"]);
  if (!python) {
    options.Fail(fmt::format(
        "there is no program {}; `python` names one that can import wandb",
        Quote(name)));
  }
  return *python;
}

std::string WithBracesDoubled(std::string_view text) {
  std::string doubled;
  for (const char letter : text)
    doubled.append(letter == '{' || letter == '}' ? 2 : 1, letter);
  return doubled;
}

ServiceLogger LeaveToTrials(const Field& options, Environment variables,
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

ServiceLogger ReadWandbLogger(const Field& options,
                              const LoggerContext& context) {
  options.AllowKeys({"type", "project", "entity", "group", "mode", "api_key",
                     "api_key_file", "api_key_command", "excludes",
                     "log_config", "from_trials", "python", "wait_s"});
  WandbSetting setting{.variables = ReadWandbVariables(options, context)};
  if (const auto own = options.Find("from_trials"); own && own->Bool())
    return LeaveToTrials(options, setting.variables, context.name);
  setting.python = ReadPython(options, context.base_dir);
  if (const auto excludes = options.Find("excludes")) {
    for (const Field& name : excludes->Items())
      setting.excludes.push_back(name.Name());
  }
  if (const auto log_config = options.Find("log_config"))
    setting.log_config = log_config->Bool();
  Json destination = setting.variables;
  destination.erase("WANDB_API_KEY");
  return {.destination = std::move(destination),
          .connect = [setting](const ServiceLink& link) {
            return std::make_unique<Wandb>(setting, link);
          }};
}

}  // namespace tune::internal
