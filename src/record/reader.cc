#include "record/reader.h"

#include <fmt/format.h>

#include "model/pareto.h"
#include "model/ranking.h"
#include "record/codec.h"
#include "record/format.h"
#include "record/open.h"
#include "record/standing.h"

namespace tune::internal {
namespace {

Result ResultFrom(const Database::Rows& row) {
  return {.trial = row.Integer(1),
          .attempt = static_cast<int>(row.Integer(2)),
          .sequence = row.Integer(3),
          .iteration = row.Integer(4),
          .timestamp = row.Real(5),
          .time_this_iter_s = row.Real(6),
          .time_total_s = row.Real(7),
          .done = row.Integer(8) != 0,
          .objective = row.Measure(9),
          .metrics_json = std::string(row.Text(10))};
}

// From three columns, starting at `first`.
Usage UsageFrom(const Database::Rows& row, int first) {
  const auto bytes = [&](int column) {
    return row.IsNull(column) ? std::nullopt
                              : std::optional(row.Integer(column));
  };
  return {row.Measure(first), bytes(first + 1), bytes(first + 2)};
}

TrialStatus StatusNamed(std::string_view name) {
  using enum TrialStatus;
  for (const TrialStatus status : {kPending, kRunning, kPaused, kTerminated}) {
    if (name == StatusName(status)) return status;
  }
  return kError;
}

}  // namespace

RecordReader::RecordReader(const Path& experiment) try
    : dir_(std::filesystem::weakly_canonical(
          std::filesystem::absolute(experiment))),
      database_(OpenForReading(experiment)) {
  if (!Note("settings").is_object()) Damaged("it has no settings");
} catch (const DatabaseError& error) {
  if (error.damaged()) throw InputError(error.what());
}

void RecordReader::Damaged(const std::string& how) const {
  throw InputError(
      fmt::format("{} is damaged: {}", RecordPath(dir_).string(), how));
}

void RecordReader::CheckIntegrity() try {
  auto verdict = database_->Query("PRAGMA quick_check(1)");
  if (verdict.Next() && verdict.Text(0) != "ok")
    Damaged(std::string(verdict.Text(0)));
} catch (const DatabaseError& error) {
  if (error.damaged()) throw InputError(error.what());
  throw;
}

Json RecordReader::ParseStored(std::string_view text) const {
  Json json = Json::parse(text, nullptr, false);
  if (json.is_discarded()) Damaged("a value in it is not JSON");
  return json;
}

Json RecordReader::Note(const std::string& key) {
  auto row = database_->Query("SELECT value FROM notes WHERE key = ?", key);
  return row.Next() ? ParseStored(row.Text(0)) : Json();
}

Study RecordReader::ReadStudy() {
  Json settings = Note("settings");
  Study study = ReadObjectives(Field(settings));
  study.seed = settings["seed"].get<uint64_t>();
  return study;
}

int64_t RecordReader::LastId() { return LastEntryId(*database_); }

Entry RecordReader::FactFrom(const Database::Rows& row) const try {
  return DecodeFact(row.Text(1), Parse(row.Text(2)));
} catch (const std::exception& error) {
  Damaged(fmt::format("entry {}: {}", row.Integer(0), error.what()));
}

void RecordReader::ReadFacts(int64_t after, int64_t through,
                             const std::function<void(double, Entry&&)>& take) {
  auto facts = database_->Query(
      "SELECT id, kind, body, time FROM facts WHERE id > ? AND id <= ?", after,
      through);
  while (facts.Next()) take(facts.Real(3), FactFrom(facts));
}

void RecordReader::ReadEntries(
    int64_t after, int64_t through, Entries which,
    const std::function<void(int64_t, Entry&&)>& take) {
  const auto frozen = Freeze();
  auto facts = database_->Query(
      "SELECT id, kind, body FROM facts WHERE id > ? AND id <= ?", after,
      through);
  auto results = database_->Query(
      "SELECT * FROM results WHERE id > ? AND id <= ?", after, through);
  const auto next_id = [](Database::Rows& rows) {
    return rows.Next() ? rows.Integer(0) : INT64_MAX;
  };
  int64_t fact_id = next_id(facts);
  int64_t result_id = which == Entries::kAll ? next_id(results) : INT64_MAX;
  while (fact_id != INT64_MAX || result_id != INT64_MAX) {
    if (which == Entries::kAll && std::min(fact_id, result_id) != ++after)
      Damaged(fmt::format("entry {} is missing", after));
    if (result_id < fact_id) {
      take(result_id, ResultFrom(results));
      result_id = next_id(results);
      continue;
    }
    take(fact_id, FactFrom(facts));
    fact_id = next_id(facts);
  }
}

TrialSummary RecordReader::SummaryFrom(const Database::Rows& row) const {
  TrialSummary trial{
      .id = row.Integer(0),
      .status = StatusNamed(row.Text(1)),
      .config = std::make_shared<const Config>(ParseStored(row.Text(2))),
      .iterations = row.Integer(3),
      .attempts = static_cast<int>(row.Integer(4)),
      .objective = row.Measure(5),
      .objective_sequence = row.Integer(6),
      .error = std::string(row.Text(7)),
      .end = EndCauseNamed(row.Text(8)),
      .seed = static_cast<uint32_t>(row.Integer(9))};
  AddStanding(row.Text(10), trial);
  return trial;
}

void RecordReader::AddStanding(std::string_view text,
                               TrialSummary& trial) const {
  if (!text.empty()) DecodeStanding(ParseStored(text), trial);
}

void RecordReader::ReadTrials(const std::function<void(TrialSummary&&)>& take) {
  for (auto rows = database_->Query("SELECT * FROM trials ORDER BY id");
       rows.Next();)
    take(SummaryFrom(rows));
}

std::optional<TrialSummary> RecordReader::FindTrial(TrialId trial) {
  auto row = database_->Query("SELECT * FROM trials WHERE id = ?", trial);
  return row.Next() ? std::optional(SummaryFrom(row)) : std::nullopt;
}

int64_t RecordReader::CountTrials() {
  return database_->Integer("SELECT max(id) + 1 FROM trials");
}

std::map<TrialStatus, int64_t> RecordReader::CountByStatus() {
  std::map<TrialStatus, int64_t> counts;
  for (auto rows = database_->Query("SELECT status FROM trials"); rows.Next();)
    ++counts[StatusNamed(rows.Text(0))];
  return counts;
}

std::optional<RankKey> RecordReader::BestTrial(const Study& by,
                                               bool any_trial) {
  RankKey best{.unscored = true};
  for (auto row = database_->Query(
           "SELECT id, objective, cause, standing FROM trials");
       row.Next();) {
    TrialSummary trial{.id = row.Integer(0),
                       .objective = row.Measure(1),
                       .end = EndCauseNamed(row.Text(2))};
    AddStanding(row.Text(3), trial);
    best = std::min(best, RankKey::Of(by, trial, any_trial));
  }
  return best.unscored ? std::nullopt : std::optional(best);
}

std::vector<Json> RecordReader::ReadNodes() {
  std::vector<Json> nodes;
  for (auto row = database_->Query("SELECT status FROM nodes ORDER BY id");
       row.Next();)
    nodes.push_back(ParseStored(row.Text(0)));
  return nodes;
}

void RecordReader::ReadHistory(TrialId trial,
                               const std::function<void(const Result&)>& take) {
  auto rows = database_->Query(
      "SELECT * FROM results WHERE trial = ? AND abandoned_by IS NULL ORDER BY "
      "sequence",
      trial);
  while (rows.Next()) take(ResultFrom(rows));
}

std::optional<Result> RecordReader::ResultUpTo(TrialId trial,
                                               int64_t sequence) {
  auto row = database_->Query(
      "SELECT * FROM results WHERE trial = ? AND sequence <= ? AND "
      "abandoned_by IS NULL "
      "ORDER BY sequence DESC LIMIT 1",
      trial, sequence);
  return row.Next() ? std::optional(ResultFrom(row)) : std::nullopt;
}

AttemptRow RecordReader::AttemptFrom(const Database::Rows& row) const {
  return {.trial = row.Integer(0),
          .attempt = static_cast<int>(row.Integer(1)),
          .node = std::string(row.Text(2)),
          .config = ParseStored(row.Text(3)),
          .from_sequence = row.Integer(4),
          .from_time_s = row.Real(5),
          .started = row.Real(6),
          .ended = row.Measure(10),
          .hostname = std::string(row.Text(7)),
          .node_ip = std::string(row.Text(8)),
          .pid = static_cast<int>(row.Integer(9)),
          .error = std::string(row.Text(11)),
          .usage = UsageFrom(row, 12)};
}

AttemptRow RecordReader::ReadAttempt(TrialId trial, int attempt) {
  auto row = database_->Query(
      "SELECT * FROM attempts WHERE trial = ? AND attempt = ?", trial, attempt);
  if (!row.Next())
    Damaged(fmt::format("attempt {} of trial {} is missing", attempt, trial));
  return AttemptFrom(row);
}

std::vector<AttemptRow> RecordReader::ReadAttempts(TrialId trial) {
  std::vector<AttemptRow> attempts;
  for (auto rows = database_->Query(
           "SELECT * FROM attempts WHERE trial = ? ORDER BY attempt", trial);
       rows.Next();) {
    attempts.push_back(AttemptFrom(rows));
  }
  return attempts;
}

Usage RecordReader::ReadUsage(TrialId trial) {
  auto row = database_->Query(
      "SELECT round(sum(cpu_s), 6), max(peak_memory), max(peak_gpu_memory) "
      "FROM attempts WHERE trial = ?",
      trial);
  row.Next();
  return UsageFrom(row, 0);
}

std::vector<CheckpointSaved> RecordReader::ReadCheckpoints(TrialId trial) {
  std::vector<CheckpointSaved> kept;
  for (auto row = database_->Query(
           "SELECT * FROM checkpoints WHERE trial = ? ORDER BY number", trial);
       row.Next();) {
    kept.push_back(
        {{.id = {trial, row.Integer(1)},
          .position = {.iteration = row.Integer(3), .sequence = row.Integer(2)},
          .bytes = row.Integer(4),
          .digest = std::string(row.Text(5))},
         row.Measure(6)});
  }
  return kept;
}

}  // namespace tune::internal
