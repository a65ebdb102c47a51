#include "record/format.h"

#include <fmt/format.h>

namespace tune::internal {
namespace {

constexpr int kApplicationId = 0x54554E45;  // "TUNE"

// `facts` and `results` are the record proper: together, in the order of `id`,
// they are its entries. The other tables follow from them, to spare readers a
// replay. They also hold what decides nothing, such as what attempts have used.
constexpr const char* kTables = R"(
CREATE TABLE facts(id INTEGER PRIMARY KEY, time REAL NOT NULL, kind TEXT NOT NULL, body TEXT NOT NULL);
CREATE TABLE results(
  id INTEGER PRIMARY KEY, trial INTEGER NOT NULL, attempt INTEGER NOT NULL,
  sequence INTEGER NOT NULL, iteration INTEGER NOT NULL, timestamp REAL NOT NULL,
  time_this_iter_s REAL NOT NULL, time_total_s REAL NOT NULL, done INTEGER NOT NULL,
  objective, metrics TEXT NOT NULL, abandoned_by INTEGER);
CREATE INDEX history ON results(trial, sequence) WHERE abandoned_by IS NULL;
CREATE TABLE trials(
  id INTEGER PRIMARY KEY, status TEXT NOT NULL, config TEXT NOT NULL, iterations INTEGER NOT NULL,
  attempts INTEGER NOT NULL, objective, objective_sequence INTEGER NOT NULL, error TEXT NOT NULL,
  cause TEXT NOT NULL DEFAULT '', seed INTEGER NOT NULL DEFAULT 0,
  standing TEXT NOT NULL DEFAULT '');
CREATE TABLE attempts(
  trial INTEGER NOT NULL, attempt INTEGER NOT NULL, node TEXT NOT NULL, config TEXT NOT NULL,
  from_sequence INTEGER NOT NULL, from_time_s REAL NOT NULL, started REAL NOT NULL,
  hostname TEXT, node_ip TEXT, pid INTEGER, ended REAL, error TEXT,
  cpu_s REAL, peak_memory INTEGER, peak_gpu_memory INTEGER,
  PRIMARY KEY(trial, attempt)) WITHOUT ROWID;
CREATE TABLE checkpoints(
  trial INTEGER NOT NULL, number INTEGER NOT NULL, sequence INTEGER NOT NULL,
  iteration INTEGER NOT NULL, bytes INTEGER NOT NULL, digest TEXT NOT NULL, score,
  PRIMARY KEY(trial, number)) WITHOUT ROWID;
CREATE TABLE nodes(id INTEGER PRIMARY KEY, status TEXT NOT NULL);
CREATE TABLE notes(key TEXT PRIMARY KEY, value TEXT NOT NULL);
)";

}  // namespace

void CreateTables(Database& database) {
  database.Script(
      fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {};",
                  kApplicationId, kFormatVersion)
          .c_str());
  database.Script(kTables);
}

int64_t LastEntryId(Database& database) {
  return std::max(database.Integer("SELECT max(id) FROM facts"),
                  database.Integer("SELECT max(id) FROM results"));
}

void CheckFormat(Database& database, const Path& path) {
  if (database.Integer("PRAGMA application_id") != kApplicationId ||
      database.Integer("PRAGMA user_version") < 1) {
    throw InputError(path.string() + " is damaged, or is no tunectl record");
  }
  if (const int64_t version = database.Integer("PRAGMA user_version");
      version > kFormatVersion) {
    throw InputError(
        fmt::format("{} has format version {}, from a newer tunectl; this one "
                    "reads up to version {}",
                    path.string(), version, kFormatVersion));
  }
}

}  // namespace tune::internal
