#include "head/driver.h"

#include <fmt/format.h>

#include "files/checkpoints.h"
#include "files/layout.h"
#include "follow/callback_listener.h"
#include "follow/console.h"
#include "follow/history_files.h"
#include "os/machine.h"
#include "os/this_process.h"
#include "record/format.h"
#include "rpc/cluster.h"

namespace tune::internal {

Driver::Driver(CheckedExperiment checked, const Json& fingerprints,
               const DriverSetting& setting)
    : experiment_(std::move(checked)),
      setting_(setting),
      dir_(experiment_.spec.dir),
      search_(experiment_,
              [this](SearchRunner::Answer answer) {
                setting_.post(
                    [this, answer = std::move(answer)] { OnAnswer(answer); });
              }),
      run_(setting.core.Add(
          experiment_.spec.rules,
          {std::move(experiment_.spec.scheduler),
           std::move(experiment_.spec.stoppers), search_.observes()})) {
  if (exists(RecordPath(dir_))) {
    Resume(fingerprints);
  } else {
    Create(fingerprints);
  }
  writer_ = std::make_unique<RecordWriter>(dir_);
  first_id_ = writer_->last_id();
  TellTrialsOfLoggers();
  ReplaceFile(dir_ / "experiment.json",
              Dump(experiment_.spec.stored, 2) + '\n');
  for (const Bound& bound : experiment_.spec.rules.stop) {
    if (!IsResultField(bound.key)) unseen_stop_keys_.insert(bound.key);
  }
}

Driver::~Driver() {
  if (experiment_.trial_source != nullptr) experiment_.trial_source->LetGo();
}

void Driver::Create(const Json& fingerprints) {
  uuid_ = RandomToken();
  MakeDirs(dir_ / "trials");
  RecordWriter::Create(
      dir_, {.entries = {RunStarted{experiment_.spec.stored, fingerprints}},
             .notes = {{"uuid", uuid_}}});
  if (!setting_.quiet) Tell("starting in " + dir_.string());
}

void Driver::Resume(const Json& fingerprints) {
  RecordReader reader(dir_);
  reader.CheckIntegrity();
  // Another head may have had the folder since it was checked.
  RefuseChanges(reader.Note("settings"), experiment_.spec);
  Journal& journal = run_.journal();
  std::vector<Fact>& facts = journal.outbox().searcher_facts;
  reader.ReadEntries(0, reader.LastId(), RecordReader::Entries::kAll,
                     [&](int64_t /*id*/, Entry&& entry) {
                       constexpr size_t kBatch = 4096;
                       journal.Replay(entry);
                       if (facts.size() >= kBatch)
                         search_.Observe(std::exchange(facts, {}));
                     });
  uuid_ = reader.Note("uuid");
  if (Json live = reader.Note("live"); live.is_object())
    elapsed_before_s_ = live["elapsed_s"];
  if (Json views = reader.Note("views");
      views.is_object() && views["valid_for"] == ViewsNote()["valid_for"]) {
    views_cursor_ = views["cursor"];
  }
  for (TrialId trial = 0; trial < run_.trials().size(); ++trial) {
    SweepCheckpoints(dir_, trial, [&](CheckpointId id) {
      return run_.trials().checkpoints().Find(id) != nullptr;
    });
  }
  journal.Record(RunStarted{experiment_.spec.stored, fingerprints});
  Announce(reader, fingerprints);
}

void Driver::Announce(RecordReader& reader, const Json& fingerprints) {
  if (!setting_.quiet)
    Tell(fmt::format("resuming {}, which has {}", dir_.string(),
                     Count(run_.trials().size(), "trial")));
  for (const std::string& change : DescribeChanges(
           reader.Note("settings"), Parse(Dump(experiment_.spec.stored)))) {
    Tell("changed since the last run: " + change);
  }
  const Json before = reader.Note("inputs");
  for (const auto& [path, print] : fingerprints.items()) {
    if (before.value(path, print) != print)
      Tell(path +
           " has changed since the last run; trials from now on use the new "
           "one");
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

void Driver::Tell(const std::string& notice) {
  run_.journal().Record(Notice{notice});
}

// The files are not synced, so a new boot may find any of them short.
Json Driver::ViewsNote() const {
  return {{"cursor",
           followers_.empty() ? views_cursor_ : followers_.front()->cursor()},
          {"valid_for",
           Json::array({BootId(), experiment_.loggers.views.size(),
                        experiment_.spec.stored.value("loggers", Json())})}};
}

void Driver::Begin(double now) {
  run_.Begin(now, elapsed_before_s_, setting_.retry_failed);
  StartFollowers();
  snapshotter_.emplace(dir_);
  if (!experiment_.deployment.upload().empty()) StartUploader();
  if (experiment_.trial_source == nullptr) return;
  experiment_.trial_source->TakeOver(
      run_, [this](std::function<void(ExperimentRun&)> task) {
        setting_.post([this, task = std::move(task)] { task(run_); });
      });
}

void Driver::StartUploader() {
  uploader_.emplace(
      Upload::Deserialize(experiment_.deployment.upload()), dir_, uuid_,
      Uploader::Handlers{.warn =
                             [this](const std::string& line) {
                               setting_.screen.Say(experiment_.spec.name +
                                                   ": " + line);
                             },
                         .fail =
                             [this](const std::string& error) {
                               setting_.post([this, error] {
                                 run_.WindDown({Outcome::kFailed, error});
                               });
                             }});
}

void Driver::StartFollowers() {
  const auto follow = [&](int64_t after, Follower::MakeListener make,
                          Follower::OnError on_error) {
    followers_.push_back(std::make_unique<Follower>(
        dir_, after, std::move(make), std::move(on_error)));
  };
  const auto warn = [this](const std::string& error) {
    setting_.screen.Say(fmt::format("{}: {}; the run goes on without it",
                                    experiment_.spec.name, error));
  };
  follow(
      views_cursor_,
      [this](RecordReader& reader) {
        YieldToOtherThreads();
        return std::make_unique<HistoryFiles>(reader, experiment_.loggers.views,
                                              first_id_);
      },
      [this](const std::string& error) {
        views_error_ = error;
        setting_.post([this, error] {
          run_.WindDown({Outcome::kFailed, error});
        });
      });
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
  follow(
      first_id_,
      [this, console](RecordReader& reader) {
        YieldToOtherThreads();
        return std::make_unique<Console>(reader, setting_.screen, console);
      },
      warn);
  for (const auto& callback : experiment_.callbacks) {
    follow(
        first_id_,
        [callback](RecordReader& reader) {
          return ListenerFor(callback, reader);
        },
        warn);
  }
  for (const ServiceLogger& logger : experiment_.loggers.services) {
    if (!logger.connect) continue;
    feeds_.push_back(std::make_unique<ServiceFeed>(
        dir_, logger, [this](const std::string& text) {
          setting_.screen.Say(experiment_.spec.name + ": " + text);
        }));
  }
}

bool Driver::Propose() {
  Outbox& outbox = run_.journal().outbox();
  search_.Observe(std::exchange(outbox.searcher_facts, {}));
  const auto wanted = std::exchange(outbox.proposal_wanted, std::nullopt);
  auto answer = wanted && experiment_.trial_source == nullptr
                    ? search_.Ask(*wanted)
                    : std::nullopt;
  if (answer) OnAnswer(std::move(*answer));
  return answer.has_value();
}

void Driver::OnAnswer(SearchRunner::Answer answer) {
  if (!answer.error.empty()) run_.WindDown({Outcome::kFailed, answer.error});
  run_.OnProposal(std::move(answer.created));
}

// A misspelt key in `stop` would otherwise let trials run for ever, unremarked.
void Driver::WatchStopKeys() {
  constexpr int64_t kEnoughResults = 50;
  if (unseen_stop_keys_.empty()) return;
  for (const Entry& entry : run_.journal().outbox().entries) {
    const auto* result = std::get_if<Result>(&entry);
    if (result == nullptr) continue;
    ++results_seen_;
    std::erase_if(unseen_stop_keys_, [&](const std::string& key) {
      return result->Number(key).has_value();
    });
  }
  if (results_seen_ < (run_.ended() ? 1 : kEnoughResults)) return;
  for (const std::string& key : std::exchange(unseen_stop_keys_, {})) {
    Tell(fmt::format("trials are to stop by {}, but no result so far has it",
                     Quote(key)));
  }
}

std::vector<Command> Driver::Commit(std::optional<Json> live) {
  WatchStopKeys();
  Outbox& outbox = run_.journal().outbox();
  Batch batch{.entries = std::exchange(outbox.entries, {})};
  for (const TrialId trial : std::exchange(outbox.changed_trials, {}))
    batch.trials.push_back(run_.trials()[trial].Summary());
  if (live) batch.notes = {{"live", std::move(*live)}, {"views", ViewsNote()}};
  for (const auto& feed : feeds_) {
    if (live) batch.notes.insert(feed->Note());
  }
  writer_->Commit(batch);
  if (uploader_) uploader_->Notify(writer_->last_id());
  for (const CheckpointId id : std::exchange(outbox.deletions, {})) {
    // One that the core refused is in no record, and its number comes again.
    const bool was_recorded =
        id.index < run_.trials()[id.trial].next_checkpoint;
    if (was_recorded && uploader_ && uploader_->TakesOver(id)) continue;
    remover_.Post(
        [retired = RetireCheckpoint(dir_, id)] { RemoveTree(retired); });
  }
  return std::exchange(outbox.commands, {});
}

void Driver::Notify(const Progress& progress) {
  for (const auto& follower : followers_)
    follower->Notify(writer_->last_id(), progress, run_.ended().has_value());
  for (const auto& feed : feeds_)
    feed->Notify(writer_->last_id(), progress, run_.ended().has_value());
}

std::string Driver::Close(const Progress& progress,
                          const SignalCounter& signals) {
  constexpr double kPoll = 0.1;
  // A signal skips one wait, and a second one all.
  const auto until_a_signal = [&] {
    return [&signals, limit = std::min(signals.count() + 1, 2)] {
      return signals.count() < limit;
    };
  };
  const auto patient = until_a_signal();
  for (const auto& follower : followers_)
    follower->Notify(writer_->last_id(), progress, true);
  for (const auto& feed : feeds_)
    feed->Notify(writer_->last_id(), progress, true);
  for (const auto& follower : followers_) {
    while (!follower->AwaitEnd(kPoll) && patient()) {
    }
  }
  Batch last{.notes = {{"views", ViewsNote()}}};
  followers_.clear();
  for (const auto& feed : std::exchange(feeds_, {})) {
    feed->AwaitEnd(patient);
    last.notes.insert(feed->Note());
  }
  writer_->Commit(last);
  const std::string upload_error =
      uploader_ ? uploader_->Close(until_a_signal()) : "";
  // A run that a second signal cut short counts as interrupted.
  return views_error_.empty() && run_.ended() ? upload_error : views_error_;
}

}  // namespace tune::internal
