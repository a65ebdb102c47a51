#include "record/database.h"

#include <fmt/format.h>
#include <sqlite3.h>

#include <cmath>
#include <system_error>

namespace tune::internal {

Database::Database(Path path, Access access)
    : path_(std::move(path)), access_(access) {
  const int flags = access == Access::kRead
                        ? SQLITE_OPEN_READONLY
                        : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
  const Path file =
      access == Access::kScratch ? Path() : std::filesystem::absolute(path_);
  if (sqlite3_open_v2(file.c_str(), &handle_, flags | SQLITE_OPEN_NOMUTEX,
                      nullptr) != SQLITE_OK) {
    const std::unique_ptr<sqlite3, decltype(&sqlite3_close)> closer(
        handle_, sqlite3_close);
    Fail();
  }
  SetBusyTimeout(30);
}

Database::~Database() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  sqlite3_close(handle_);
}

void Database::SetBusyTimeout(double seconds) {
  sqlite3_busy_timeout(handle_, static_cast<int>(seconds * 1000));
}

void Database::Fail() const {
  const int code = sqlite3_errcode(handle_);
  std::string reason = sqlite3_errmsg(handle_);
  const int cause = sqlite3_system_errno(handle_);
  if (code == SQLITE_FULL ||
      ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) &&
       DiskIsFull(path_.parent_path()))) {
    reason = "the disk is full (No space left on device)";
  } else if (code == SQLITE_IOERR && cause != 0) {
    reason += " (" + std::generic_category().message(cause) + ")";
  } else if (code == SQLITE_BUSY) {
    reason += "; another program has it open";
  }
  const bool damaged =
      code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR;
  throw DatabaseError(
      damaged ? fmt::format("{} is damaged, or is no tunectl record: {}",
                            path_.string(), reason)
              : fmt::format("cannot {} {}: {}",
                            access_ == Access::kWrite ? "write" : "read",
                            path_.string(), reason),
      damaged);
}

void Database::CopyFrom(Database& source) {
  sqlite3_backup* backup =
      sqlite3_backup_init(handle_, "main", source.handle_, "main");
  if (backup == nullptr) Fail();
  sqlite3_backup_step(backup, -1);
  if (sqlite3_backup_finish(backup) != SQLITE_OK) Fail();
}

void Database::Script(const char* sql) {
  if (sqlite3_exec(handle_, sql, nullptr, nullptr, nullptr) != SQLITE_OK)
    Fail();
}

sqlite3_stmt* Database::Prepare(const char* sql) {
  sqlite3_stmt*& statement = statements_[sql];
  if (statement == nullptr &&
      sqlite3_prepare_v2(handle_, sql, -1, &statement, nullptr) != SQLITE_OK)
    Fail();
  return statement;
}

int64_t Database::Integer(const char* sql) {
  Rows rows = Query(sql);
  return rows.Next() ? rows.Integer(0) : 0;
}

void Database::Bind(sqlite3_stmt* statement, int position, int64_t value) {
  sqlite3_bind_int64(statement, position, value);
}
void Database::Bind(sqlite3_stmt* statement, int position, int value) {
  sqlite3_bind_int(statement, position, value);
}
void Database::Bind(sqlite3_stmt* statement, int position, double value) {
  sqlite3_bind_double(statement, position, value);
}

void Database::Bind(sqlite3_stmt* statement, int position,
                    const std::optional<double>& value) {
  if (!value) {
    sqlite3_bind_null(statement, position);
  } else if (std::isnan(*value)) {
    Bind(statement, position, std::string_view("NaN"));
  } else {
    Bind(statement, position, *value);
  }
}

void Database::Bind(sqlite3_stmt* statement, int position,
                    std::string_view value) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): SQLite's own constant.
  sqlite3_bind_text64(statement, position, value.empty() ? "" : value.data(),
                      value.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
}

Database::Rows::~Rows() { sqlite3_reset(statement_); }

bool Database::Rows::Next() {
  const int code = sqlite3_step(statement_);
  if (code != SQLITE_ROW && code != SQLITE_DONE) database_.Fail();
  return code == SQLITE_ROW;
}

bool Database::Rows::IsNull(int column) const {
  return sqlite3_column_type(statement_, column) == SQLITE_NULL;
}
int64_t Database::Rows::Integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}
double Database::Rows::Real(int column) const {
  return sqlite3_column_double(statement_, column);
}

std::optional<double> Database::Rows::Measure(int column) const {
  const int type = sqlite3_column_type(statement_, column);
  if (type == SQLITE_NULL) return std::nullopt;
  return type == SQLITE_TEXT ? NAN : Real(column);
}

std::string_view Database::Rows::Text(int column) const {
  const auto* text =
      reinterpret_cast<const char*>(sqlite3_column_text(statement_, column));
  return {text, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

Database::Transaction::Transaction(Database& database)
    : database_(database),
      outermost_(sqlite3_get_autocommit(database.handle_) != 0) {
  if (outermost_) database_.Run("BEGIN");
}

Database::Transaction::~Transaction() {
  if (outermost_ && sqlite3_get_autocommit(database_.handle_) == 0) {
    sqlite3_exec(database_.handle_, "ROLLBACK", nullptr, nullptr, nullptr);
  }
}

void Database::Transaction::Commit() {
  if (outermost_) database_.Run("COMMIT");
}

}  // namespace tune::internal
