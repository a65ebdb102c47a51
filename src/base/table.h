// Rows of values, for people and for spreadsheets.
#ifndef TUNE_BASE_TABLE_H_
#define TUNE_BASE_TABLE_H_

#include <set>
#include <string>
#include <vector>

#include "base/text.h"
#include "json/json.h"

namespace tune::internal {

// Numbers are exact. A string that a spreadsheet would take for a formula gets
// an apostrophe in front. Null is an empty cell.
void AppendCsvCell(const Json& value, std::string& out);
void AppendCsvLine(const std::vector<Json>& cells, std::string& out);

// A short form for a terminal: reals to five digits, and no control characters.
std::string DisplayValue(const Json& value, size_t width = 60);

// Cuts `text` to so many characters, ending it with "…" if it was longer.
std::string Truncate(const std::string& text, size_t width);

// Lines of aligned columns.
Strings AlignColumns(const std::vector<Strings>& rows);

// Keys in the order in which they were first seen.
class ColumnSet {
 public:
  // True if it is new.
  bool Add(const std::string& key);
  const Strings& keys() const { return keys_; }

 private:
  Strings keys_;
  std::set<std::string> known_;
};

// The cell for each column, from a row as Flatten gives it; null where it has
// none.
std::vector<Json> CellsFor(const Strings& columns, const Json& row);

}  // namespace tune::internal

#endif  // TUNE_BASE_TABLE_H_
