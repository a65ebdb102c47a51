// The rows are split here because no CSV library is in both Debian and
// conda-forge, whose libraries the packages are built from.
#include "base/csv.h"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/unicode.h"

namespace tune::internal {
namespace {

void ReplaceEach(std::string& text, std::string_view from,
                 std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos;
       at += to.size())
    text.replace(at, from.size(), to);
}

// Spreadsheets put no-break spaces where people see plain ones.
std::string TrimmedCell(std::string cell) {
  ReplaceEach(cell, "\u00A0", " ");
  ReplaceEach(cell, "\u202F", " ");
  cell.erase(cell.find_last_not_of(" \t") + 1);
  return cell.erase(0, cell.find_first_not_of(" \t"));
}

// Splits text into rows, as in RFC 4180 but with any line ending.
class CsvSplitter {
 public:
  CsvSplitter(std::string_view text, char separator)
      : text_(text), separator_(separator) {}

  // The next row that is not empty, without the empty cells at its end.
  std::optional<CsvTable::Row> Next() {
    while (at_ < text_.size()) {
      CsvTable::Row row{line_, {}};
      do {
        row.cells.push_back(NextCell());
      } while (Skip({&separator_, 1}));
      if (Skip("\r\n") || Skip("\n") || Skip("\r")) ++line_;
      width_ = row.cells.size();
      while (!row.cells.empty() && row.cells.back().empty())
        row.cells.pop_back();
      if (!row.cells.empty()) return row;
    }
    return std::nullopt;
  }

  // The cells of the last row, with the empty ones at its end.
  size_t width() const { return width_; }
  // Whether the text has ended inside quotes.
  bool is_cut_off() const { return quoted_; }

 private:
  bool Skip(std::string_view expected) {
    const bool found = text_.substr(at_).starts_with(expected);
    if (found) at_ += expected.size();
    return found;
  }

  std::string NextCell() {
    while (Skip(" ")) {
    }
    std::string cell;
    quoted_ = Skip("\"");
    while (at_ < text_.size()) {
      const char letter = text_[at_];
      if (!quoted_ &&
          (letter == separator_ || letter == '\n' || letter == '\r'))
        break;
      ++at_;
      if (quoted_ && letter == '"' && !Skip("\"")) {
        quoted_ = false;
      } else {
        cell += letter;
        line_ += letter == '\n' ? 1 : 0;
      }
    }
    return TrimmedCell(std::move(cell));
  }

  std::string_view text_;
  char separator_;
  size_t at_ = 0;
  size_t width_ = 0;
  int line_ = 1;
  bool quoted_ = false;
};

// The cell as a number with this decimal mark. The other mark, a space or an
// apostrophe may group the digits before it by threes.
std::optional<Json> NumberWithMark(std::string cell, char mark) {
  if (cell.starts_with("\u2212")) ReplaceEach(cell, "\u2212", "-");
  const bool is_percent = cell.ends_with('%');
  if (is_percent) cell = TrimmedCell(cell.substr(0, cell.size() - 1));
  const std::string groupers = {mark == '.' ? ',' : '.', ' ', '\''};
  const size_t first = std::min(cell.find_first_not_of("+-"), cell.size());
  size_t end = cell.find_first_not_of("0123456789", first);
  if (end > first && end <= first + 3 && cell[first] != '0') {
    while (end < cell.size() && groupers.find(cell[end]) != std::string::npos &&
           std::min(cell.find_first_not_of("0123456789", end + 1),
                    cell.size()) == end + 4 &&
           cell.find_first_of("eE") == std::string::npos) {
      cell.erase(end, 1);
      end += 3;
    }
  }
  if (cell.find(groupers[0]) != std::string::npos) return std::nullopt;
  std::ranges::replace(cell, mark, '.');
  return ParseNumber(is_percent ? cell + "e-2" : cell);
}

}  // namespace

std::optional<CsvTable> CsvTable::Read(
    const std::string& bytes,
    const std::function<bool(const Strings& cells)>& is_header) {
  const std::string text = DecodeText(bytes);
  CsvTable table;
  std::optional<CsvSplitter> body;
  for (const char separator : {',', ';', '\t', '|'}) {
    CsvSplitter splitter(text, separator);
    std::optional<Row> row = splitter.Next();
    while (row && !is_header(row->cells)) row = splitter.Next();
    if (!row || row->cells.size() <= table.header_.size()) continue;
    table.header_ = std::move(row->cells);
    body = splitter;
  }
  if (!body) return std::nullopt;
  // Columns at the end may have no name, and are then left out.
  const size_t width = body->width();
  while (std::optional<Row> row = body->Next()) {
    if (body->is_cut_off()) {
      throw InputError(
          fmt::format("line {} opens a quote that is never closed", row->line));
    }
    if (row->cells.size() > width) {
      throw InputError(fmt::format("line {} has {} cells, but the header {}",
                                   row->line, row->cells.size(), width));
    }
    row->cells.resize(table.header_.size());
    if (row->cells != table.header_) table.rows_.push_back(std::move(*row));
  }
  table.FindDecimalMarks();
  return table;
}

// A number that reads in one way only is a vote for that mark. A column goes by
// its own votes, or without any by those of the whole file.
void CsvTable::FindDecimalMarks() {
  std::vector<int64_t> point_leads(header_.size());
  int64_t overall = 0;
  for (const Row& row : rows_) {
    for (size_t i = 0; i < header_.size(); ++i) {
      const int vote = (NumberWithMark(row.cells[i], '.') ? 1 : 0) -
                       (NumberWithMark(row.cells[i], ',') ? 1 : 0);
      point_leads[i] += vote;
      overall += vote;
    }
  }
  for (const int64_t own : point_leads) {
    const int64_t lead = own != 0 ? own : overall;
    decimal_marks_ += lead > 0 ? '.' : lead < 0 ? ',' : '\0';
  }
}

Json CsvTable::Value(const Row& row, size_t column) const {
  const std::string& cell = row.cells.at(column);
  if (cell.empty()) return nullptr;
  if (const std::string word = Lower(cell); word == "true" || word == "false")
    return word == "true";
  const std::optional<Json> with_point = NumberWithMark(cell, '.');
  const std::optional<Json> with_comma = NumberWithMark(cell, ',');
  if (!with_point || !with_comma)
    return with_point.value_or(with_comma.value_or(cell));
  if (decimal_marks_[column] == '\0' && cell.find(',') != std::string::npos) {
    throw InputError(fmt::format(
        "line {}: {} may be {} or {}; write it in one of these ways", row.line,
        Quote(cell), Dump(*with_point), Dump(*with_comma)));
  }
  return decimal_marks_[column] == ',' ? *with_comma : *with_point;
}

}  // namespace tune::internal
