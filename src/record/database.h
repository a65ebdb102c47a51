// A thin owner of SQLite's handles. Failures throw DatabaseError.
#ifndef TUNE_RECORD_DATABASE_H_
#define TUNE_RECORD_DATABASE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "os/file.h"

struct sqlite3;
struct sqlite3_stmt;

namespace tune::internal {

// SQLite has refused something.
class DatabaseError : public Error {
 public:
  DatabaseError(const std::string& message, bool damaged)
      : Error(message), damaged_(damaged) {}
  // The file's content is at fault, not the machine.
  bool damaged() const { return damaged_; }

 private:
  bool damaged_;
};

// One connection, with its prepared statements. For one thread at a time.
class Database {
 public:
  enum class Access {
    kRead,
    kWrite,
    kScratch,  // An empty, temporary database. The path serves only messages.
  };

  // A statement under way. Text stays valid until the next step.
  class Rows {
   public:
    Rows(const Rows&) = delete;
    Rows& operator=(const Rows&) = delete;
    ~Rows();

    bool Next();
    bool IsNull(int column) const;
    int64_t Integer(int column) const;
    double Real(int column) const;
    std::optional<double> Measure(int column) const;
    std::string_view Text(int column) const;

   private:
    friend class Database;
    Rows(Database& database, sqlite3_stmt* statement)
        : database_(database), statement_(statement) {}

    Database& database_;
    sqlite3_stmt* statement_;
  };

  Database(Path path, Access access);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  // Replaces all content by that of `source`, as of one moment.
  void CopyFrom(Database& source);

  // Any number of statements, without values.
  void Script(const char* sql);

  // `sql` is a literal, as its address keys the cache. It must not be under way
  // already.
  template <typename... Values>
  Rows Query(const char* sql, const Values&... values) {
    sqlite3_stmt* statement = Prepare(sql);
    [[maybe_unused]] int position = 0;
    (Bind(statement, ++position, values), ...);
    return {*this, statement};
  }

  template <typename... Values>
  void Run(const char* sql, const Values&... values) {
    Query(sql, values...).Next();
  }

  // The first column of the first row, or 0.
  int64_t Integer(const char* sql);

  // Rolls back unless committed. One that is nested in another does nothing.
  class Transaction {
   public:
    explicit Transaction(Database& database);
    Transaction(const Transaction&) = delete;
    Transaction& operator=(const Transaction&) = delete;
    ~Transaction();
    void Commit();

   private:
    Database& database_;
    bool outermost_;
  };

  // How long to wait for another connection's lock.
  void SetBusyTimeout(double seconds);

 private:
  sqlite3_stmt* Prepare(const char* sql);
  static void Bind(sqlite3_stmt* statement, int position, int64_t value);
  static void Bind(sqlite3_stmt* statement, int position, int value);
  static void Bind(sqlite3_stmt* statement, int position, double value);
  // A measure is NULL if it is missing, and the text 'NaN' if it is that.
  static void Bind(sqlite3_stmt* statement, int position,
                   const std::optional<double>& value);
  static void Bind(sqlite3_stmt* statement, int position,
                   std::string_view value);
  [[noreturn]] void Fail() const;

  Path path_;
  Access access_;
  sqlite3* handle_ = nullptr;
  std::unordered_map<const char*, sqlite3_stmt*> statements_;
};

}  // namespace tune::internal

#endif  // TUNE_RECORD_DATABASE_H_
