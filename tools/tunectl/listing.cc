#include "tunectl/listing.h"

#include "base/table.h"
#include "tunectl/common.h"

namespace tune::internal {

void PrintCsvLine(const std::vector<Json>& cells) {
  std::string line;
  AppendCsvLine(cells, line);
  PrintUsersText(line);
}

void PrintRows(const std::string& format, const Strings& leading,
               const RowSource& source) {
  if (format == "json") {
    bool first = true;
    source([&](const Json& row) {
      Print((std::exchange(first, false) ? "[\n" : ",\n") + Dump(row));
    });
    return Print(first ? "[]\n" : "\n]\n");
  }
  ColumnSet columns;
  for (const std::string& key : leading) columns.Add(key);
  source([&](const Json& row) {
    for (const auto& [key, value] : Flatten(row)) columns.Add(key);
  });
  std::vector<Strings> table;
  const auto emit = [&](const std::vector<Json>& cells) {
    if (format == "csv") return PrintCsvLine(cells);
    Strings& row = table.emplace_back();
    for (const Json& cell : cells) {
      // The telling part of an error comes after its exit status.
      constexpr size_t kWidestError = 160;
      row.push_back(columns.keys()[row.size()] == "error"
                        ? DisplayValue(cell, kWidestError)
                        : DisplayValue(cell));
    }
  };
  emit({columns.keys().begin(), columns.keys().end()});
  source([&](const Json& row) { emit(CellsFor(columns.keys(), row)); });
  PrintLines(AlignColumns(table));
}

bool PrintAsData(const std::string& format, const Json& object) {
  if (format == "json") Print(Dump(object, 2) + '\n');
  if (format == "csv")
    PrintRows(format, {}, [&](const auto& take) { take(object); });
  return format != "table";
}

}  // namespace tune::internal
