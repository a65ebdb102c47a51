#include "worker/metrics_file.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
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

// Discarded if it is no JSON.
Json ParseAsPythonWrites(std::string_view text) {
  if (NestsTooDeep(text)) return Json::value_t::discarded;
  Json value = Json::parse(text, nullptr, false);
  if (!value.is_discarded()) return value;
  return Json::parse(QuoteNonFinite(text), nullptr, false);
}

Json WithoutNulls(Json object) {
  std::erase_if(object.get_ref<Json::object_t&>(),
                [](const auto& member) { return member.second.is_null(); });
  return object;
}

// Whether it begins as a list or an indented object does.
bool IsJsonDocument(const std::string& text) {
  static const RE2 kStart(R"(^\s*(?:\[\s*(?:[{\]]|$)|\{[ \t\r]*(?:\n|$)))");
  return RE2::PartialMatch(text, kStart);
}

std::vector<Json> ReadJsonDocument(const std::string& text, bool whole) {
  Json document = ParseAsPythonWrites(text);
  if (document.is_discarded() && !whole) return {};
  if (!document.is_array()) document = Json::array({std::move(document)});
  std::vector<Json> rows;
  for (Json& row : document) {
    if (!row.is_object()) {
      throw InputError(
          "expected one JSON object, a list of them, or one on each line");
    }
    rows.push_back(WithoutNulls(std::move(row)));
  }
  return rows;
}

std::vector<Json> ReadJsonRows(std::string_view text) {
  std::vector<Json> rows;
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.find_first_not_of(" \t\r") == std::string_view::npos) continue;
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
                              const std::string& metric, bool whole) {
  static const Json kAbsent = {nullptr, "NA",   "N/A", "n/a",
                               "None",  "null", "-"};
  auto table = CsvTable::Read(text, [&](const Strings& cells) {
    return metric.empty() || std::ranges::count(cells, metric) > 0;
  });
  // The metric's column may come later. If it never does, the trial's error
  // lists those that there are.
  if (!table && whole)
    table = CsvTable::Read(text, [](const Strings& /*cells*/) { return true; });
  std::vector<Json> rows;
  for (size_t i = 0; table && i < table->rows().size(); ++i) {
    Json& row = rows.emplace_back(Json::object());
    for (size_t column = 0; column < table->header().size(); ++column) {
      const std::string& name = table->header()[column];
      const Json value = table->Value(table->rows()[i], column);
      if (!name.empty() &&
          std::count(kAbsent.begin(), kAbsent.end(), value) == 0)
        row[name] = value;
    }
  }
  return rows;
}

// Either may be absent. A number that was read and written again may have lost
// digits.
bool IsSameCell(const Json* one, const Json* other) {
  if (one == nullptr || other == nullptr) return one == other;
  const std::optional<double> x = AsNumber(*one);
  const std::optional<double> y = AsNumber(*other);
  if (!x || !y) return *one == *other;
  if (std::isnan(*x) && std::isnan(*y)) return true;
  constexpr double kTolerance = 1e-12;
  return *x == *y ||
         std::abs(*x - *y) < kTolerance * std::min(std::abs(*x), std::abs(*y));
}

bool KeepsItsCells(const Json& before, const Json& row) {
  for (const auto& [name, value] : before.items()) {
    const auto now = row.find(name);
    if (now == row.end() || !IsSameCell(&value, &*now)) return false;
  }
  return true;
}

}  // namespace

std::optional<Json> ReadJsonLine(std::string_view line) {
  const size_t first = line.find_first_not_of(" \t");
  if (first == std::string_view::npos || line[first] != '{')
    return std::nullopt;
  Json values = ParseAsPythonWrites(line);
  if (!values.is_object()) return std::nullopt;
  return WithoutNulls(std::move(values));
}

std::vector<Json> ReadMetricRows(const std::string& bytes, bool is_csv,
                                 const std::string& metric, bool whole) {
  std::string text = DecodeText(bytes);
  if (!is_csv && IsJsonDocument(text)) return ReadJsonDocument(text, whole);
  // A JSON object shows its own end.
  const size_t last_line = text.find_last_of("\r\n") + 1;
  if (!whole && (is_csv || !ReadJsonLine(text.substr(last_line))))
    text.erase(last_line);
  return is_csv ? ReadCsvRows(text, metric, whole) : ReadJsonRows(text);
}

std::vector<Json> TakeNewRows(std::vector<Json> rows, const std::string& metric,
                              std::vector<Json>& known) {
  // In a history other columns may be revised, such as one that marks the best.
  const bool by_metric_alone =
      !metric.empty() && std::max(rows.size(), known.size()) > 1;
  const auto is_known = [&](const Json& row, const Json& before) {
    return (metric.empty() ||
            IsSameCell(FindPath(before, metric), FindPath(row, metric))) &&
           (by_metric_alone || KeepsItsCells(before, row));
  };
  const auto first_new = std::ranges::mismatch(rows, known, is_known).in1;
  std::vector<Json> news(first_new, rows.end());
  // With no news, the file may be only half written.
  if (!news.empty()) known = std::move(rows);
  return news;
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
      const bool is_csv = Lower(path_.extension().string()) == ".csv";
      rows_ =
          TakeNewRows(ReadMetricRows(ReadFile(path_), is_csv, metric_, whole),
                      metric_, known_);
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
