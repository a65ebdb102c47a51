#include "record/open.h"

#include <fmt/format.h>
#include <unistd.h>

#include "os/private_dir.h"
#include "record/format.h"
#include "record/migrate.h"
#include "record/snapshot.h"

namespace tune::internal {
namespace {

void RequireRecord(const Path& experiment) {
  std::error_code error;
  if (std::filesystem::exists(RecordPath(experiment), error)) return;
  std::string hint;
  for (const auto& entry :
       std::filesystem::directory_iterator(experiment, error)) {
    if (std::filesystem::exists(RecordPath(entry.path()), error))
      hint = "; did you mean " + entry.path().string() + "?";
  }
  throw InputError(
      fmt::format("{} is no experiment's folder: it has no experiment.db{}",
                  experiment.string(), hint));
}

std::unique_ptr<Database> OpenInPlace(const Path& record) {
  // A kill while the record enters or leaves WAL mode leaves a journal, which
  // only a writer can roll back.
  std::error_code error;
  if (std::filesystem::exists(record.string() + "-journal", error))
    Database(record, Database::Access::kWrite).Integer("PRAGMA user_version");
  return std::make_unique<Database>(record, Database::Access::kRead);
}

std::unique_ptr<Database> MigratedCopy(Database& source, const Path& record) {
  auto copy = std::make_unique<Database>(record, Database::Access::kScratch);
  copy->CopyFrom(source);
  Migrate(*copy);
  return copy;
}

// SQLite must write beside a record that a killed head left, even to read it.
// On a read-only disk, that is done to a copy of its files.
std::unique_ptr<Database> RecoveredCopy(const Path& record) {
  const PrivateDir dir;
  const Path copy = RecordPath(dir.path());
  for (const char* suffix : {"", "-wal", "-journal"}) {
    if (!std::filesystem::exists(record.string() + suffix)) continue;
    std::filesystem::copy_file(record.string() + suffix,
                               copy.string() + suffix);
    permissions(Path(copy.string() + suffix),
                std::filesystem::perms::owner_all);
  }
  Database source(copy, Database::Access::kWrite);
  CheckFormat(source, record);
  return MigratedCopy(source, record);
}

}  // namespace

std::unique_ptr<Database> OpenForReading(const Path& experiment) {
  RequireRecord(experiment);
  const Path record = ReadableRecord(experiment);
  try {
    auto database = OpenInPlace(record);
    CheckFormat(*database, record);
    if (!IsOutdated(*database)) return database;
    return MigratedCopy(*database, record);
  } catch (const DatabaseError& error) {
    if (error.damaged() || access(experiment.c_str(), W_OK) == 0) throw;
    return RecoveredCopy(record);
  }
}

}  // namespace tune::internal
