#include "debug/debug_trial.h"

#include <fmt/format.h>
#include <unistd.h>

#include "analysis/queries.h"
#include "debug/foreground_trial.h"
#include "files/layout.h"
#include "os/private_dir.h"
#include "os/user_path.h"
#include "record/past_commands.h"
#include "space/placeholders.h"
#include "spec/inputs.h"
#include "spec/probe.h"
#include "spec/settings_file.h"

namespace tune::internal {
namespace {

void Tell(const std::string& line) {
  WriteAll(STDERR_FILENO, Printable(line) + '\n', "standard error");
}

// A trial may stand at a breakpoint for as long as the user likes.
void LiftTimeLimits(const Experiment& experiment, bool has_debugger,
                    CheckedExperiment& checked) {
  constexpr double kWeek = 7 * 24 * 3600;
  wire::Experiment& deployment = checked.deployment;
  deployment.set_trial_timeout_s(0);
  deployment.set_stall_timeout_s(0);
  if (has_debugger || isatty(STDIN_FILENO) != 0) deployment.set_grace_s(kWeek);
  // A debugger's own memory would count as the trial's.
  if (has_debugger) deployment.set_enforce_memory(false);
  // An idle process would be killed soon after the trial's end.
  deployment.set_reuse_processes(false);
  if (std::optional<GroupRules>& group = checked.spec.rules.group) {
    group->timeout_s = kWeek;
    checked.layout =
        GroupLayout(*group, checked.spec.backend, experiment.backends);
  }
}

// With the config that it had last.
TrialCreated ReadTrial(RecordReader& reader, TrialId id) {
  RequireTrial(reader, id);
  TrialCreated trial;
  reader.ReadFacts(0, reader.LastId(), [&](double, Entry&& entry) {
    auto* created = std::get_if<TrialCreated>(&entry);
    if (created != nullptr && created->trial == id) trial = std::move(*created);
  });
  trial.config = reader.FindTrial(id)->config;
  return trial;
}

// The present command is run, as it may hold the cure for a crash.
void TellOfChangedCommand(RecordReader& reader, const TrialCreated& trial,
                          const Strings& present) {
  const auto past = ReadPastCommands(reader);
  if (!past.contains(trial.trial)) return;
  const auto line_of = [&](const Strings& command) {
    Substitutions values{trial.config.get(), trial.trial, trial.seed,
                         "{tune.trial_dir}"};
    values.repeat = trial.repeat;
    Strings words = ExpandCommand(command, values);
    for (std::string& word : words) word = ShellWord(word);
    return words.empty() ? std::string("C++ code") : Join(words, " ");
  };
  const std::string before = line_of(*past.at(trial.trial));
  const std::string now = line_of(present);
  if (before == now) return;
  Tell(fmt::format(
      "warning: `command` has changed: trial {} ran {}, and now runs {}",
      trial.trial, before, now));
}

TrialCreated SampleTrial(const CheckedExperiment& checked) {
  std::optional<TrialCreated> trial = checked.spec.plan->Create(0, nullptr);
  if (!trial) throw InputError("the space gives no config");
  if (checked.request_probe)
    trial->request =
        Probe(*checked.request_probe).AskForRequest(*trial->config);
  return *trial;
}

// Gives the scratch experiment what a resumed trial finds in its folder. They
// are copies, as the trial may write to them.
Start CopyNewestCheckpoint(RecordReader& reader, TrialId trial,
                           const Path& scratch) {
  const std::vector<CheckpointSaved> kept = reader.ReadCheckpoints(trial);
  if (kept.empty())
    throw InputError(fmt::format("trial {} has no checkpoint", trial));
  const Checkpoint& newest = kept.back().checkpoint;
  const Path copy = TrialDir(scratch, trial);
  MakeDirs(copy.parent_path());
  TreeWriter writer(copy);
  StreamTree(
      ListTree(TrialDir(reader.dir(), trial), IsTrialsOwn, FolderLinks::kSkip),
      {&writer});
  CopyTree(CheckpointDir(reader.dir(), newest.id),
           CheckpointDir(scratch, newest.id));
  return {.from = newest.position,
          .restore = newest,
          .next_checkpoint = newest.id.index + 1};
}

}  // namespace

Experiment RecordedExperiment(const Path& dir, Path file,
                              const Strings& assignments) {
  RecordReader reader(dir);
  Json stored = reader.Note("settings");
  const Json masked_env = std::exchange(stored["env"], Json::object());
  Path base_dir;
  if (!file.empty()) {
    base_dir = absolute(file).parent_path();
  } else if (Json origin = reader.Note("origin"); origin.is_object()) {
    base_dir = origin["base_dir"].get<std::string>();
    if (const Path known = origin["file"].get<std::string>();
        !masked_env.empty() && exists(known))
      file = known;
  }
  if (!is_directory(base_dir))
    throw InputError(
        "the folder of the experiment's file is not known, or is gone; give "
        "the file with --file");
  if (!file.empty())
    stored["env"] = SettingsFile::Read(file).json().value("env", Json());
  // What only a head acts on may name things that this machine lacks.
  for (const char* key : {"searcher", "stoppers", "warm_start"})
    stored.erase(key);

  SettingsFile settings(dir / "experiment.json", Dump(stored));
  for (const std::string& assignment : assignments) settings.Set(assignment);
  for (const auto& [name, mask] : masked_env.items()) {
    if (settings.json().at("env").contains(name)) continue;
    if (file.empty()) {
      throw InputError(fmt::format(
          "the value of {0} in `env` is not stored, and the experiment's file "
          "is not known, or is gone; "
          "give it with --file, or the value with --set env/{0}=VALUE",
          name));
    }
    Tell(fmt::format("warning: the run set {} in `env`, and {} does not", name,
                     file.string()));
  }
  return {.settings = settings.json(), .base_dir = base_dir};
}

int DebugTrial(Experiment experiment, Path dir, const DebugOptions& options) {
  if (options.from_checkpoint && !options.trial)
    throw InputError("to start from a checkpoint, say which trial's");
  // Its sources may be gone, and no searcher is asked here.
  experiment.settings.erase("warm_start");
  if (dir.empty())
    dir = ReadSpec(experiment, [](const Path&) {
            return std::optional<Json>();
          }).dir;
  const PrivateDir scratch;
  experiment.settings["storage"] = EscapePath(scratch.path());
  for (const char* key : {"loggers", "callbacks", "upload", "cluster"})
    experiment.settings.erase(key);
  CheckedExperiment checked = CheckExperiment(experiment);
  RequireRunnable(experiment, checked.spec);
  MakeDirs(WorkDir(checked.spec.dir));
  for (const auto& [name, bytes] : checked.blobs)
    AddBlob(name, bytes, checked.deployment);
  LiftTimeLimits(experiment, !options.under.empty(), checked);

  Start start;
  TrialCreated trial;
  if (options.trial) {
    RecordReader reader(dir);
    trial = ReadTrial(reader, *options.trial);
    TellOfChangedCommand(reader, trial, CommandIn(checked.spec.stored));
    if (options.from_checkpoint)
      start = CopyNewestCheckpoint(reader, trial.trial, checked.spec.dir);
  } else {
    trial = SampleTrial(checked);
  }
  start.config = trial.config;
  start.seed = trial.seed;
  start.repeat = trial.repeat;
  start.task = trial.task;
  Tell(fmt::format(
      "{}: {} with seed {} and config {}{}", checked.spec.name,
      options.trial ? fmt::format("trial {}", trial.trial) : "a sample trial",
      trial.seed, Dump(*trial.config),
      start.restore ? fmt::format(", from iteration {}", start.from.iteration)
                    : ""));
  return RunInForeground(checked, trial.trial, std::move(start),
                         trial.request
                             ? *trial.request
                             : checked.spec.rules.resources.For(*trial.config),
                         options.under);
}

}  // namespace tune::internal
