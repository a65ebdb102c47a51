// Reads the metrics that a program writes as CSV or as JSON lines.
#ifndef TUNE_WORKER_METRICS_FILE_H_
#define TUNE_WORKER_METRICS_FILE_H_

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "json/json.h"
#include "os/file.h"
#include "os/job.h"

namespace tune::internal {

// The object on this line, without its nulls, if it holds one and nothing else.
// NaN and Infinity may be bare, as Python writes them.
std::optional<Json> ReadJsonLine(std::string_view line);

// An object for each row of a file: CSV, JSON lines, or one JSON object or list
// over several lines. Unless the file is `whole`, what has no end yet is left
// out. A CSV's header is the row that names `metric`. Throws InputError, which
// names the line.
std::vector<Json> ReadMetricRows(const std::string& bytes, bool is_csv,
                                 const std::string& metric, bool whole);

// Those of a file's `rows` that are news, from the first that differs from what
// is `known`, which is brought up to date. A program may write its file anew,
// with the earlier rows or without them.
std::vector<Json> TakeNewRows(std::vector<Json> rows, const std::string& metric,
                              std::vector<Json>& known);

// Follows the `metrics_file` of one process. It reads all of the file again at
// each change, on a thread of its own, since programs write theirs anew when a
// column is added. An AttemptRunner owns it, and calls it on the loop's thread.
class MetricsFileWatch {
 public:
  // Gets the new rows, or else why the file is of no use. May destroy the
  // watch.
  using Handler =
      std::function<void(const std::vector<Json>&, const std::string&)>;

  // Moves a file from an earlier run aside.
  MetricsFileWatch(EventLoop& loop, Path path, std::string metric,
                   Handler handler);

  // For when the process has ended. Whether the handler has had all rows; if
  // not, it will be called again.
  bool Finish();

 private:
  void Look();
  void LookAfter(double seconds);
  void OnRead(bool whole, double seconds);

  EventLoop& loop_;
  const Path path_;
  const std::string metric_;
  const Handler handler_;
  std::pair<uintmax_t, std::filesystem::file_time_type> version_;
  bool is_finishing_ = false;
  bool is_finished_ = false;
  std::string earlier_error_;
  // These are the job's until it is done.
  std::vector<Json> known_;
  std::vector<Json> rows_;  // The new ones.
  std::string error_;
  EventLoop::Subscription timer_;
  std::optional<Job> job_;
};

}  // namespace tune::internal

#endif  // TUNE_WORKER_METRICS_FILE_H_
