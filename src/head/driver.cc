#include "head/driver.h"

#include <fmt/format.h>
#include <unistd.h>

#include "files/checkpoints.h"
#include "files/layout.h"
#include "files/params.h"
#include "files/set_aside.h"
#include "model/stored_trainable.h"
#include "os/machine.h"
#include "record/format.h"
#include "rpc/cluster.h"
#include "space/spelling.h"
#include "space/stored.h"
#include "spec/amendment.h"
#include "spec/rerun.h"
#include "spec/watched_keys.h"

namespace tune::internal {
namespace {

Strings SecretsOf(const Spec& spec) {
  Strings secrets;
  for (const auto& [name, value] : spec.env) secrets.push_back(value);
  return secrets;
}

// Version 1 of the record may have 16.0 for what a program must get as 16.
void RespellConfigs(const Space& space, Entry& entry) {
  if (auto* created = std::get_if<TrialCreated>(&entry)) {
    created->config =
        std::make_shared<const Config>(Respell(space, *created->config));
  } else if (auto* decided = std::get_if<Decided>(&entry)) {
    decided->action.config = Respell(space, decided->action.config);
  }
}

}  // namespace

Driver::Driver(CheckedExperiment checked, const Json& fingerprints,
               const DriverSetting& setting)
    : experiment_(std::move(checked)),
      setting_(setting),
      dir_(experiment_.spec.dir),
      log_({.file = dir_ / "head.log",
            .name = experiment_.spec.name,
            .options = setting.log,
            .secrets = SecretsOf(experiment_.spec)},
           setting.screen),
      search_(experiment_,
              [this](SearchRunner::Answer answer) {
                setting_.post(
                    [this, answer = std::move(answer)] { OnAnswer(answer); });
              }),
      run_(setting.core.Add(
          experiment_.spec.rules,
          {std::move(experiment_.spec.scheduler),
           std::move(experiment_.spec.stoppers), search_.observes()})),
      steering_(experiment_, run_, search_),
      report_checks_(experiment_.spec.rules, WatchedKeysOf(experiment_.spec)) {
  if (setting.outlives) run_.LetAttemptsOutliveHead();
  if (exists(RecordPath(dir_))) {
    Resume(fingerprints);
  } else {
    Create(fingerprints);
  }
  experiment_.deployment.set_uuid(uuid_);
  writer_ = std::make_unique<RecordWriter>(dir_);
  // For `tunectl add`, which checks values without a head.
  experiment_.origin["config"] = experiment_.spec.whole_config;
  experiment_.origin["trainer"] = experiment_.trial_source != nullptr;
  Batch opening{.notes = std::exchange(experiment_.spec.notes, {})};
  opening.notes["origin"] = experiment_.origin;
  writer_->Commit(opening);
  if (writer_->has_migrated()) {
    run_.Announce(
        Notice{.text = fmt::format("its record is upgraded to format version "
                                   "{}, which earlier releases cannot open",
                                   kFormatVersion),
               .routine = true});
  }
  log_.Write(LogLevel::kInfo,
             fmt::format("tunectl {} runs this experiment as process {} on {}",
                         TUNE_VERSION, getpid(), Hostname()));
  for (const std::string& notice : experiment_.spec.notices)
    run_.Announce(Notice{.text = notice, .routine = true});
  for (const std::string& warning : experiment_.spec.warnings)
    run_.Announce(Notice{warning});
  TellTrialsOfLoggers();
  ReplaceFile(dir_ / "experiment.json",
              Dump(experiment_.spec.stored, 2) + '\n');
}

Driver::~Driver() {
  if (experiment_.trial_source != nullptr) experiment_.trial_source->Detach();
}

void Driver::Create(const Json& fingerprints) {
  uuid_ = RandomToken();
  MakeDirs(dir_ / "trials");
  Batch first{.entries = {RunStarted{experiment_.spec.stored, fingerprints}},
              .notes = std::exchange(experiment_.spec.notes, {})};
  first.notes["uuid"] = uuid_;
  RecordWriter::Create(dir_, first);
  run_.Announce(
      Notice{.text = "starting in " + dir_.string(), .routine = true});
}

void Driver::Resume(const Json& fingerprints) {
  RecordReader reader(dir_);
  reader.CheckIntegrity();
  // Another head may have had the folder since it was checked.
  const Spec& spec = experiment_.spec;
  const Json before = reader.Note("settings");
  RefuseChanges(before, spec);
  const Strings amended = AmendedKeys(before, spec);
  size_t configs_before_amendment = 0;
  std::optional<Space> old_space;
  std::vector<Fact>& facts = run_.outbox().searcher_facts;
  std::vector<ConfigPtr> first_configs;
  const Json note = reader.Note("last_fact_of_version_1");
  const int64_t last_old = note.is_null() ? -1 : note.get<int64_t>();
  reader.ReadEntries(
      0, reader.LastId(), RecordReader::Entries::kAll,
      [&](int64_t id, Entry&& entry) {
        constexpr size_t kBatch = 1024;
        if (const auto* started = std::get_if<RunStarted>(&entry)) {
          if (!started->amended.empty())
            configs_before_amendment = first_configs.size();
          if (id <= last_old && started->settings.value("config", Json()) !=
                                    spec.stored["config"])
            old_space = StoredSpace(started->settings);
        }
        if (id <= last_old)
          RespellConfigs(old_space ? *old_space : *spec.space, entry);
        run_.Replay(entry);
        steering_.OnRecorded(entry);
        if (const auto* created = std::get_if<TrialCreated>(&entry);
            created && !created->added && created->repeat == 0)
          first_configs.push_back(created->config);
        if (facts.size() < kBatch) return;
        search_.Observe(std::exchange(facts, {}));
        search_.AwaitRoom([&] { return setting_.signals.count() == 0; });
      });
  if (!amended.empty()) configs_before_amendment = first_configs.size();
  search_.Avoid({first_configs.data(), configs_before_amendment});
  run_.set_trial_count(search_.ResumeAfter(first_configs, run_.trials().added(),
                                           run_.rules().trial_count));
  uuid_ = reader.Note("uuid");
  if (Json live = reader.Note("live"); live.is_object())
    elapsed_before_s_ = live["elapsed_s"];
  history_note_ = reader.Note("views");
  SweepTrialFolders(reader);
  // All of this goes into one commit.
  run_.Announce(RunStarted{spec.stored, fingerprints, amended});
  AnnounceChanges(reader, fingerprints);
  if (!amended.empty()) {
    Tell(DescribeAmendment(amended, *spec.space, run_.trials(),
                           run_.rules().trial_count));
    if (StrandsPausedTrials(before, spec)) run_.ResumePaused();
  }
  steering_.TellOfLapsedSettings();
}

void Driver::SweepTrialFolders(RecordReader& reader) {
  const TrialTable& trials = run_.trials();
  const auto find = [&](CheckpointId id) {
    return trials.checkpoints().Find(id);
  };
  for (TrialId id = 0; id < trials.size(); ++id) {
    // A trial that goes on may have stored one that it has yet to announce.
    const bool has_set_aside = SweepCheckpoints(
        dir_, id, find,
        run_.MayAdopt(id) ? trials[id].next_checkpoint : INT64_MAX);
    if (trials[id].attempt_open) {
      ReclaimCheckpoints(dir_, id, 0);
      RestoreParamsFile(reader, id, trials[id].attempts);
    } else if (has_set_aside) {
      Tell(fmt::format(
          "trial {} has folders named like checkpoints that tunectl does not "
          "know; they have moved to {}",
          id, SetAsideDir(TrialDir(dir_, id)).string()));
    }
  }
}

void Driver::AnnounceChanges(RecordReader& reader, const Json& fingerprints) {
  run_.Announce(
      Notice{.text = fmt::format("resuming {}, which has {}", dir_.string(),
                                 Count(run_.trials().size(), "trial")),
             .routine = true});
  const Json old_settings = reader.Note("settings");
  const Json settings = Parse(Dump(experiment_.spec.stored));
  for (const std::string& change : DescribeChanges(old_settings, settings))
    Tell("changed since the last run: " + change);
  const std::string program = DescribeTrainable(settings);
  const std::string old_program = DescribeTrainable(old_settings);
  if (program != old_program) {
    Tell(fmt::format(
        "warning: this experiment now mixes the trials of two trainables, and "
        "ranks them together. To keep them apart, give it another `name`.\n"
        "  before: {}\n  now:    {}",
        old_program, program));
  }
  const Json before = reader.Note("inputs");
  for (const auto& [path, print] : fingerprints.items()) {
    if (before.value(path, print) != print)
      Tell((path == PythonFunctionFile(settings)
                ? "warning: the Python function, or something that it uses,"
                : path) +
           " has changed since the last run; trials from now on use the new "
           "one. If their results cannot be compared with the earlier ones, "
           "give the experiment another `name`");
  }
}

// The experiment's own `env` wins.
void Driver::TellTrialsOfLoggers() {
  for (const ServiceLogger& logger : experiment_.loggers.services) {
    if (!logger.trial_environment) continue;
    for (const auto& [name, text] : logger.trial_environment(uuid_)) {
      if (experiment_.spec.env.contains(name)) continue;
      wire::NamedText& variable = *experiment_.deployment.add_env();
      variable.set_name(name);
      variable.set_text(text);
    }
  }
}

void Driver::Tell(const std::string& notice) { run_.Announce(Notice{notice}); }

void Driver::Warn(const std::string& text) {
  setting_.screen.Say(experiment_.spec.name + ": " + text);
  log_.Write(LogLevel::kWarning, text);
}

void Driver::FailSoon(const std::string& error) {
  setting_.post([this, error] { run_.WindDown({Outcome::kFailed, error}); });
}

void Driver::Begin(double now) {
  run_.Begin(now, elapsed_before_s_, setting_.retry_failed);
  steering_.TakeAdditions();
  StartFollowers();
  snapshotter_.emplace(dir_);
  if (!experiment_.deployment.upload().empty()) StartUploader();
  if (experiment_.trial_source == nullptr) return;
  experiment_.trial_source->Attach(
      run_, [this](std::function<void(ExperimentRun&)> task) {
        setting_.post([this, task = std::move(task)] { task(run_); });
      });
}

void Driver::StartUploader() {
  uploader_.emplace(
      Upload::Deserialize(experiment_.deployment.upload()), dir_, uuid_,
      Uploader::Handlers{
          .warn = [this](const std::string& line) { Warn(line); },
          .fail = [this](const std::string& error) { FailSoon(error); }});
}

void Driver::StartFollowers() {
  const Spec& spec = experiment_.spec;
  const ConsoleSetting console{
      .name = spec.name,
      .study = spec.rules.study,
      .time_budget_s = spec.rules.time_budget_s,
      .metrics = spec.progress.metrics,
      .params = spec.progress.params.value_or(VariedParameters(*spec.space)),
      .at_start = run_.progress(),
      .panel = static_cast<int>(run_.id()),
      .quiet = setting_.quiet};
  followers_.emplace(
      experiment_, setting_.screen, log_,
      Followers::Setting{
          .first_id = writer_->last_id(),
          .history_note = history_note_,
          .console = console,
          .warn = [this](const std::string& line) { Warn(line); },
          .fail = [this](const std::string& error) { FailSoon(error); }});
}

bool Driver::Propose() {
  Outbox& outbox = run_.outbox();
  // A run that is ending asks its searcher for nothing more.
  if (run_.is_ending()) outbox.searcher_facts.clear();
  search_.Observe(std::exchange(outbox.searcher_facts, {}));
  if (auto question = std::exchange(outbox.policy_question, std::nullopt);
      question && !run_.is_ending())
    search_.AskPolicy(std::move(*question));
  const auto wanted = std::exchange(outbox.proposal_wanted, std::nullopt);
  auto answer = wanted && experiment_.trial_source == nullptr
                    ? search_.Ask({*wanted, outbox.distant_trial,
                                   std::exchange(outbox.addition, std::nullopt),
                                   run_.rules().trial_count})
                    : std::nullopt;
  if (answer) OnAnswer(std::move(*answer));
  return answer.has_value();
}

void Driver::OnAnswer(SearchRunner::Answer answer) {
  if (answer.verdict) return run_.OnVerdict(*answer.verdict);
  if (answer.created && answer.created->added)
    return steering_.OnAddedTrial(*answer.created, answer.error);
  if (!answer.error.empty()) run_.WindDown({Outcome::kFailed, answer.error});
  run_.OnProposal(std::move(answer.created));
}

void Driver::CheckReports() {
  Strings warnings;
  if (!run_.ended()) warnings = experiment_.spec.late_warnings->TakeReady();
  for (const Entry& entry : run_.outbox().entries)
    report_checks_.Observe(entry, warnings);
  for (const std::string& warning : warnings) Tell(warning);
}

std::vector<Command> Driver::Commit(std::optional<LiveStatus> live) {
  CheckReports();
  Outbox& outbox = run_.outbox();
  Batch batch{.entries = std::exchange(outbox.entries, {})};
  for (const TrialId trial : std::exchange(outbox.changed_trials, {}))
    batch.trials.push_back(run_.trials()[trial].Summary());
  batch.usage = std::exchange(outbox.usage, {});
  if (live) {
    batch.notes = followers_->Notes();
    batch.notes["live"] = std::move(live->summary);
    batch.nodes = std::move(live->changed_nodes);
  }
  writer_->Commit(batch);
  for (const Entry& entry : batch.entries) steering_.OnRecorded(entry);
  if (uploader_) uploader_->Notify(writer_->last_id());
  for (const CheckpointId id : std::exchange(outbox.deletions, {})) {
    // One that the core refused is in no record, and its number comes again.
    const bool was_recorded =
        id.index < run_.trials()[id.trial].next_checkpoint;
    if (was_recorded && uploader_ && uploader_->TakesOver(id)) continue;
    remover_.Post(RetireCheckpoint(dir_, id));
  }
  return std::exchange(outbox.commands, {});
}

void Driver::Notify(const Progress& progress) {
  followers_->Notify(writer_->last_id(), progress, run_.ended().has_value());
}

std::string Driver::Close(const Progress& progress) {
  const SignalCounter& signals = setting_.signals;
  // A signal skips one wait, and a second one all.
  const auto until_a_signal = [&] {
    return [&signals, limit = std::min(signals.count() + 1, 2)] {
      return signals.count() < limit;
    };
  };
  followers_->Notify(writer_->last_id(), progress, true);
  writer_->Commit({.notes = followers_->Close(until_a_signal())});
  const std::string upload_error =
      uploader_ ? uploader_->Close(until_a_signal()) : "";
  // A run that a second signal cut short counts as interrupted.
  return followers_->error().empty() && run_.ended() ? upload_error
                                                     : followers_->error();
}

}  // namespace tune::internal
