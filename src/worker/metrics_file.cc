#include "worker/metrics_file.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <exception>
#include <system_error>

#include "base/csv.h"
#include "base/error.h"
#include "base/text.h"
#include "base/unicode.h"
#include "os/clock.h"

namespace tune::internal {
namespace {

constexpr double kShortestLookPeriodS = 0.1;

std::string QuoteNonFinite(std::string_view line) {
  static const RE2 kToken(
      R"((?s)("(?:[^"\\]|\\.)*"|[^"NI-]+)|(NaN|-?Infinity)|(.))", RE2::Latin1);
  re2::StringPiece rest(line.data(), line.size());
  std::string quoted;
  for (std::string plain, word, other;
       RE2::Consume(&rest, kToken, &plain, &word, &other);) {
    quoted += word.empty() ? plain + other : '"' + word + '"';
  }
  return quoted;
}

std::vector<Json> ReadJsonRows(std::string_view text, size_t known) {
  std::vector<Json> rows;
  size_t count = 0;
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.find_first_not_of(" \t\r") == std::string_view::npos ||
        ++count <= known) {
      continue;
    }
    std::optional<Json> row = ReadJsonLine(line);
    if (!row) {
      throw InputError(
          fmt::format("line {} is no JSON object: {}. A CSV file's name must "
                      "end in .csv",
                      number, Quote(line)));
    }
    rows.push_back(std::move(*row));
  }
  return rows;
}

std::vector<Json> ReadCsvRows(const std::string& text,
                              const std::string& metric, size_t known,
                              bool whole) {
  auto table = CsvTable::Read(text, [&](const Strings& cells) {
    return metric.empty() || std::ranges::count(cells, metric) > 0;
  });
  // The metric's column may come later. If it never does, the trial's error
  // lists those that there are.
  if (!table && whole)
    table = CsvTable::Read(text, [](const Strings& /*cells*/) { return true; });
  std::vector<Json> rows;
  for (size_t i = known; table && i < table->rows().size(); ++i) {
    Json& row = rows.emplace_back(Json::object());
    for (size_t column = 0; column < table->header().size(); ++column) {
      const std::string& name = table->header()[column];
      const Json value = table->Value(table->rows()[i], column);
      const Json absent = {nullptr, "NA", "N/A", "n/a", "None", "null", "-"};
      if (!name.empty() && std::count(absent.begin(), absent.end(), value) == 0)
        row[name] = value;
    }
  }
  return rows;
}

}  // namespace

std::optional<Json> ReadJsonLine(std::string_view line) {
  const size_t first = line.find_first_not_of(" \t");
  if (first == std::string_view::npos || line[first] != '{' ||
      NestsTooDeep(line)) {
    return std::nullopt;
  }
  Json values = Json::parse(line, nullptr, false);
  if (values.is_discarded())
    values = Json::parse(QuoteNonFinite(line), nullptr, false);
  if (!values.is_object()) return std::nullopt;
  std::erase_if(values.get_ref<Json::object_t&>(),
                [](const auto& member) { return member.second.is_null(); });
  return values;
}

std::vector<Json> ReadMetricRows(const std::string& bytes, bool is_csv,
                                 const std::string& metric, size_t known,
                                 bool whole) {
  std::string text = DecodeText(bytes);
  if (!whole) text.erase(text.find_last_of("\r\n") + 1);
  return is_csv ? ReadCsvRows(text, metric, known, whole)
                : ReadJsonRows(text, known);
}

MetricsFileWatch::MetricsFileWatch(EventLoop& loop, Path path,
                                   std::string metric, Handler handler)
    : loop_(loop),
      path_(std::move(path)),
      metric_(std::move(metric)),
      handler_(std::move(handler)) {
  if (is_regular_file(path_)) rename(path_, Path(path_) += ".previous");
  LookAfter(kShortestLookPeriodS);
}

bool MetricsFileWatch::Finish() {
  if (!std::exchange(is_finishing_, true) && !job_) Look();
  return is_finished_;
}

void MetricsFileWatch::LookAfter(double seconds) {
  timer_ = loop_.After(seconds, [this] { Look(); });
}

void MetricsFileWatch::Look() {
  timer_.reset();
  std::error_code missing;
  const std::pair version(file_size(path_, missing),
                          last_write_time(path_, missing));
  if (!is_finishing_ &&
      (missing || std::exchange(version_, version) == version))
    return LookAfter(kShortestLookPeriodS);
  const bool whole = is_finishing_;
  const auto read = [this, whole](const std::stop_token& /*stop*/) {
    try {
      // A pipe would block for ever.
      if (!is_regular_file(path_)) throw Error("there is no such file");
      rows_ = ReadMetricRows(ReadFile(path_),
                             Lower(path_.extension().string()) == ".csv",
                             metric_, known_, whole);
    } catch (const std::exception& error) {
      error_ = fmt::format("its metrics_file {} cannot be read: {}",
                           path_.string(), error.what());
    }
  };
  job_.emplace(loop_, read,
               [this, whole, began = SteadyTime()](const std::exception_ptr&) {
                 job_.reset();
                 OnRead(whole, SteadyTime() - began);
               });
}

void MetricsFileWatch::OnRead(bool whole, double seconds) {
  const std::vector<Json> rows = std::exchange(rows_, {});
  std::string error = std::exchange(error_, {});
  known_ += rows.size();
  // A file that is being written may look wrong once.
  if (std::exchange(earlier_error_, error) != error && !whole) error.clear();
  is_finished_ = whole;
  // A long file must not keep a core busy.
  if (!whole)
    LookAfter(is_finishing_ ? 0 : std::max(kShortestLookPeriodS, 20 * seconds));
  const Handler handler = handler_;
  handler(rows, error);
}

}  // namespace tune::internal
