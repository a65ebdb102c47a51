#include "record/writer.h"

#include "base/overloaded.h"
#include "os/clock.h"
#include "record/codec.h"
#include "record/format.h"
#include "record/migrate.h"
#include "record/standing.h"

namespace tune::internal {
namespace {

void UpdateDerivedTables(Database& database, const Entry& entry, double now) {
  std::visit(
      Overloaded{[&](const RunStarted& e) {
                   database.Run(
                       "REPLACE INTO notes VALUES('settings', ?), ('inputs', "
                       "?), ('ended', 'null')",
                       Dump(e.settings), Dump(e.inputs));
                   database.Run("DELETE FROM nodes");
                 },
                 [&](const RunEnded& e) {
                   database.Run("REPLACE INTO notes VALUES('ended', ?)",
                                Dump(EncodeFact(e).body));
                 },
                 [&](const AttemptStarted& e) {
                   database.Run(
                       "INSERT INTO attempts(trial, attempt, node, config, "
                       "from_sequence, from_time_s, started) VALUES(?, ?, ?, "
                       "?, ?, ?, ?)",
                       e.trial, e.attempt, e.node, Dump(*e.config),
                       e.from.sequence, e.from.time_total_s, now);
                   if (e.attempt == 1) return;
                   database.Run(
                       "UPDATE results SET abandoned_by = ? WHERE trial = ? "
                       "AND sequence > ? AND abandoned_by IS NULL",
                       e.attempt, e.trial, e.from.sequence);
                 },
                 [&](const ProcessStarted& e) {
                   database.Run(
                       "UPDATE attempts SET hostname = ?, node_ip = ?, pid = ? "
                       "WHERE trial = ? AND attempt = ?",
                       e.hostname, e.node_ip, e.pid, e.trial, e.attempt);
                 },
                 [&](const AttemptEnded& e) {
                   database.Run(
                       "UPDATE attempts SET ended = ?, error = ? WHERE trial = "
                       "? AND attempt = ?",
                       now, e.exit == Exit::kFailed ? e.error : "", e.trial,
                       e.attempt);
                 },
                 [&](const CheckpointSaved& e) {
                   const Checkpoint& c = e.checkpoint;
                   database.Run(
                       "INSERT INTO checkpoints VALUES(?, ?, ?, ?, ?, ?, ?)",
                       c.id.trial, c.id.index, c.position.sequence,
                       c.position.iteration, c.bytes, c.digest, e.score);
                 },
                 [&](const CheckpointDropped& e) {
                   database.Run(
                       "DELETE FROM checkpoints WHERE trial = ? AND number = ?",
                       e.id.trial, e.id.index);
                 },
                 [](const auto& /*other*/) {}},
      entry);
}

void Insert(Database& database, const Batch& batch, int64_t last_id) {
  const double now = WallTime();
  for (const Entry& entry : batch.entries) {
    if (const auto* r = std::get_if<Result>(&entry)) {
      database.Run(
          "INSERT INTO results VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)",
          ++last_id, r->trial, r->attempt, r->sequence, r->iteration,
          r->timestamp, r->time_this_iter_s, r->time_total_s, r->done ? 1 : 0,
          r->objective, r->metrics_json);
    } else {
      const StoredFact fact = EncodeFact(entry);
      database.Run("INSERT INTO facts VALUES(?, ?, ?, ?)", ++last_id, now,
                   fact.kind, Dump(fact.body));
      UpdateDerivedTables(database, entry, now);
    }
  }
  for (const TrialSummary& t : batch.trials) {
    database.Run("REPLACE INTO trials VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                 t.id, StatusName(t.status), Dump(*t.config), t.iterations,
                 t.attempts, t.objective, t.objective_sequence, t.error,
                 t.end ? EndCauseName(*t.end) : "", int64_t{t.seed},
                 EncodeStanding(t));
  }
  for (const auto& [attempt, usage] : batch.usage) {
    database.Run(
        "UPDATE attempts SET cpu_s = coalesce(max(cpu_s, ?1), cpu_s, ?1), "
        "peak_memory = coalesce(max(peak_memory, ?2), peak_memory, ?2), "
        "peak_gpu_memory = coalesce(max(peak_gpu_memory, ?3), peak_gpu_memory, "
        "?3) "
        "WHERE trial = ?4 AND attempt = ?5",
        usage.cpu_s, std::optional<double>(usage.peak_memory),
        std::optional<double>(usage.peak_gpu_memory), attempt.first,
        attempt.second);
  }
  for (const auto& [node, status] : batch.nodes) {
    const auto id = static_cast<int64_t>(node);
    if (status.is_null()) {
      database.Run("DELETE FROM nodes WHERE id = ?", id);
    } else {
      database.Run("REPLACE INTO nodes VALUES(?, ?)", id, Dump(status));
    }
  }
  for (const auto& [key, value] : batch.notes)
    database.Run("REPLACE INTO notes VALUES(?, ?)", key, Dump(value));
}

}  // namespace

void RecordWriter::Create(const Path& experiment, const Batch& first) {
  const Path record = RecordPath(experiment);
  const Path draft = record.string() + ".new";
  // A log without its database would be played into this one.
  for (const char* suffix : {".new", "-wal", "-shm", "-journal"})
    RemoveTree(record.string() + suffix);
  {
    Database database(draft, Database::Access::kWrite);
    database.Script(
        "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
    CreateTables(database);
    Insert(database, first, 0);
    database.Script("COMMIT; PRAGMA journal_mode = WAL");
  }
  Sync(draft);
  std::filesystem::rename(draft, record);
  Sync(experiment);
  Sync(experiment.parent_path());
}

RecordWriter::RecordWriter(const Path& experiment)
    : database_(RecordPath(experiment), Database::Access::kWrite) {
  database_.Script(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA "
      "journal_size_limit = 16777216");
  has_migrated_ = IsOutdated(database_);
  Migrate(database_);
  last_id_ = LastEntryId(database_);
}

RecordWriter::~RecordWriter() {
  try {
    database_.SetBusyTimeout(0.2);
    database_.Script("PRAGMA journal_mode = DELETE");
  } catch (const DatabaseError&) {
    // The record is as valid with its log beside it.
  }
}

void RecordWriter::Commit(const Batch& batch) {
  if (batch.empty()) return;
  Database::Transaction transaction(database_);
  Insert(database_, batch, last_id_);
  transaction.Commit();
  last_id_ += std::ssize(batch.entries);
}

}  // namespace tune::internal
