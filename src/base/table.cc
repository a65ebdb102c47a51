#include "base/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace tune::internal {
namespace {

bool StartsCharacter(char byte) { return (byte & 0xC0) != 0x80; }

size_t WidthOf(const std::string& text) {
  return std::ranges::count_if(text, StartsCharacter);
}

}  // namespace

void AppendCsvCell(const Json& value, std::string& out) {
  if (value.is_null()) return;
  auto append = std::back_inserter(out);
  if (value.is_number_unsigned()) {
    fmt::format_to(append, "{}", value.get<uint64_t>());
  } else if (value.is_number_integer()) {
    fmt::format_to(append, "{}", value.get<int64_t>());
  } else if (value.is_number() && std::isfinite(value.get<double>())) {
    fmt::format_to(append, "{}", value.get<double>());
  } else if (value.is_number()) {
    out += Parse(Dump(value)).get<std::string>();
  } else {
    std::string text =
        value.is_string() ? value.get<std::string>() : Dump(value);
    if (!text.empty() &&
        std::string_view("=+-@\t\r").find(text[0]) != std::string_view::npos)
      text.insert(0, 1, '\'');
    if (text.find_first_of(",\"\r\n") == std::string::npos) {
      out += text;
      return;
    }
    out += '"';
    for (const char letter : text) out.append(letter == '"' ? 2 : 1, letter);
    out += '"';
  }
}

void AppendCsvLine(const std::vector<Json>& cells, std::string& out) {
  for (const Json& cell : cells) {
    if (&cell != cells.data()) out += ',';
    AppendCsvCell(cell, out);
  }
  out += '\n';
}

std::string DisplayValue(const Json& value, size_t width) {
  if (value.is_null()) return "";
  if (value.is_number_float() && std::isfinite(value.get<double>()))
    return fmt::format("{:.5g}", value.get<double>());
  return Truncate(
      Printable(FormatValue(value.is_number() ? Parse(Dump(value)) : value)),
      width);
}

std::string Truncate(const std::string& text, size_t width) {
  if (WidthOf(text) <= width) return text;
  size_t end = 0;
  for (size_t seen = 0; !StartsCharacter(text[end]) || ++seen < width;) ++end;
  return text.substr(0, end) + "…";
}

Strings AlignColumns(const std::vector<Strings>& rows) {
  std::vector<size_t> widths;
  for (const Strings& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], WidthOf(row[i]));
  }
  Strings lines;
  for (const Strings& row : rows) {
    std::string& line = lines.emplace_back();
    for (size_t i = 0; i < row.size(); ++i)
      line.append(row[i]).append(widths[i] - WidthOf(row[i]) + 2, ' ');
    line.erase(line.find_last_not_of(' ') + 1);
  }
  return lines;
}

bool ColumnSet::Add(const std::string& key) {
  if (!known_.insert(key).second) return false;
  keys_.push_back(key);
  return true;
}

std::vector<Json> CellsFor(const Strings& columns, const Json& row) {
  std::vector<Json> cells;
  for (const std::string& column : columns) {
    const Json* value = FindPath(row, column);
    cells.push_back(value == nullptr || (value->is_object() && !value->empty())
                        ? Json()
                        : *value);
  }
  return cells;
}

}  // namespace tune::internal
