#ifndef TUNE_RECORD_READER_H_
#define TUNE_RECORD_READER_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "json/json.h"
#include "model/entry.h"
#include "model/ranking.h"
#include "model/usage.h"
#include "record/database.h"

namespace tune::internal {

// A row of the `attempts` table.
struct AttemptRow {
  TrialId trial = 0;
  int attempt = 0;
  std::string node;
  Json config;
  int64_t from_sequence = 0;
  double from_time_s = 0;
  double started = 0;  // Seconds since 1970, as is `ended`.
  std::optional<double> ended;
  std::string hostname;
  std::string node_ip;
  int pid = 0;
  std::string error;  // Empty unless it failed.
  Usage usage = {};
};

// Reads a live or finished experiment, and changes nothing. For one thread at a
// time. A handler must not call the method that calls it.
class RecordReader {
 public:
  // Throws InputError unless `experiment` holds a record that this release
  // reads.
  explicit RecordReader(const Path& experiment);

  const Path& dir() const { return dir_; }
  // While this lives, all calls see the record as of one moment.
  [[nodiscard]] Database::Transaction Freeze() {
    return Database::Transaction(*database_);
  }
  // Reads every page; throws InputError if one is damaged.
  void CheckIntegrity();

  // Null if there is none. "settings", "inputs", "ended" and "uuid" are always
  // there.
  Json Note(const std::string& key);
  Study ReadStudy();

  enum class Entries { kAll, kFactsOnly };
  // Those with ids in (after, through], in order. A Result has no config here.
  void ReadEntries(int64_t after, int64_t through, Entries which,
                   const std::function<void(int64_t id, Entry&& entry)>& take);
  // The same without results, and with the time at which each was committed.
  void ReadFacts(int64_t after, int64_t through,
                 const std::function<void(double time, Entry&& entry)>& take);
  int64_t LastId();

  void ReadTrials(const std::function<void(TrialSummary&&)>& take);
  std::optional<TrialSummary> FindTrial(TrialId trial);
  int64_t CountTrials();
  std::map<TrialStatus, int64_t> CountByStatus();
  // As RankKey orders them; nothing if no trial has a valid value. With
  // `any_trial`, how a trial ended plays no part.
  std::optional<RankKey> BestTrial(const Study& by, bool any_trial = false);
  // The nodes of the last run, as `tunectl status` shows them.
  std::vector<Json> ReadNodes();

  // A trial's history, by sequence: its results but those that a restore
  // abandoned.
  void ReadHistory(TrialId trial,
                   const std::function<void(const Result&)>& take);
  // The last of its history that is not after `sequence`.
  std::optional<Result> ResultUpTo(TrialId trial, int64_t sequence = INT64_MAX);

  AttemptRow ReadAttempt(TrialId trial, int attempt);
  std::vector<AttemptRow> ReadAttempts(TrialId trial);
  // Of all its attempts together.
  Usage ReadUsage(TrialId trial);
  // Those that are kept, oldest first.
  std::vector<CheckpointSaved> ReadCheckpoints(TrialId trial);

 private:
  [[noreturn]] void Damaged(const std::string& how) const;
  Json ParseStored(std::string_view text) const;
  Entry FactFrom(const Database::Rows& row) const;
  TrialSummary SummaryFrom(const Database::Rows& row) const;
  void AddStanding(std::string_view text, TrialSummary& trial) const;
  AttemptRow AttemptFrom(const Database::Rows& row) const;

  Path dir_;
  std::unique_ptr<Database> database_;
};

}  // namespace tune::internal

#endif  // TUNE_RECORD_READER_H_
