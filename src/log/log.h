#ifndef TUNE_LOG_LOG_H_
#define TUNE_LOG_LOG_H_

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "base/text.h"
#include "log/screen.h"
#include "os/file.h"
#include "tune/log.h"

namespace spdlog {
class logger;  // NOLINT(readability-identifier-naming)
}  // namespace spdlog

namespace tune::internal {

// Where a log goes besides its file.
struct LogOptions {
  // 1 shows it on standard error too, and 2 adds the debug level to both.
  int verbosity = 0;
  LogSink sink = nullptr;
};

// The log of a head's experiment, or of a worker: one line for each message,
// with its time and level. Thread-safe. It never fails its caller: a line that
// cannot be written is dropped.
class Log {
 public:
  struct Setting {
    Path file;         // Once full, NAME.log becomes NAME.1.log, and so on.
    std::string name;  // Leads each line outside the file.
    LogOptions options = {};
    Strings secrets = {};  // Never written, unless too short to tell apart.
    size_t file_bytes = 10 << 20;
  };

  // `screen` must outlive the log.
  Log(Setting setting, Screen& screen);

  // Whether any destination takes this level.
  bool Takes(LogLevel level) const;
  // Writes the line through to the file.
  void Write(LogLevel level, std::string_view message);
  // For many lines in a row: they reach the file by the next Flush.
  void Buffer(LogLevel level, std::string_view message);
  void Flush();

 private:
  Strings secrets_;
  std::shared_ptr<spdlog::logger> logger_;
};

}  // namespace tune::internal

#endif  // TUNE_LOG_LOG_H_
