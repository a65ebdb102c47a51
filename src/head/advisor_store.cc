#include "head/advisor_store.h"

#include <utility>

#include "os/clock.h"
#include "record/format.h"
#include "record/reader.h"
#include "rpc/cluster.h"

namespace tune::internal {

AdvisorStore::AdvisorStore(const CheckedExperiment& experiment,
                           const std::function<void(const Entry&)>& replay)
    : folder_(experiment.spec.dir, Owner::ThisProcess(""), screen_),
      log_({.file = experiment.spec.dir / "head.log",
            .name = experiment.spec.name},
           screen_),
      origin_(SteadyTime()) {
  const Spec& spec = experiment.spec;
  Batch start{.entries = {RunStarted{spec.stored, Json::object()}},
              .notes = spec.notes};
  Json history_note;
  if (exists(RecordPath(spec.dir))) {
    RecordReader reader(spec.dir);
    reader.CheckIntegrity();
    // Another process may have had the folder since it was checked.
    const Json before = reader.Note("settings");
    RefuseChanges(before, spec);
    std::get<RunStarted>(start.entries[0]).amended = AmendedKeys(before, spec);
    reader.ReadEntries(0, reader.LastId(), RecordReader::Entries::kAll,
                       [&](int64_t /*id*/, Entry&& entry) { replay(entry); });
    replay(start.entries[0]);
    if (Json live = reader.Note("live"); live.is_object())
      origin_ -= live["elapsed_s"].get<double>();
    history_note = reader.Note("views");
  } else {
    start.notes["uuid"] = RandomToken();
    MakeDirs(spec.dir / "trials");
    RecordWriter::Create(spec.dir, std::exchange(start, {}));
  }
  writer_.emplace(spec.dir).Commit(start);
  folder_.set_failure(std::nullopt);
  ReplaceFile(spec.dir / "experiment.json", Dump(spec.stored, 2) + '\n');
  const auto warn = [this, &spec](const std::string& line) {
    screen_.Say(spec.name + ": " + line);
  };
  snapshotter_.emplace(spec.dir);
  followers_.emplace(experiment, screen_, log_,
                     Followers::Setting{.first_id = writer_->last_id(),
                                        .history_note = history_note,
                                        .console = {.name = spec.name,
                                                    .study = spec.rules.study,
                                                    .quiet = true},
                                        .warn = warn,
                                        .fail = warn});
}

void AdvisorStore::Commit(Journal& journal, std::optional<int64_t> planned,
                          bool is_last) {
  Outbox& outbox = journal.outbox();
  const Progress progress{.elapsed_s = SteadyTime() - origin_,
                          .planned = planned,
                          .results = journal.trials().results()};
  Batch batch{.entries = outbox.entries, .notes = followers_->Notes()};
  for (const TrialId trial : outbox.changed_trials)
    batch.trials.push_back(journal.trials()[trial].Summary());
  batch.notes["live"] = {{"elapsed_s", progress.elapsed_s},
                         {"results", progress.results},
                         {"planned", planned ? Json(*planned) : Json()}};
  writer_->Commit(batch);
  outbox = {};
  followers_->Notify(writer_->last_id(), progress, is_last);
  if (is_last)
    writer_->Commit({.notes = followers_->Close([] { return true; })});
}

}  // namespace tune::internal
