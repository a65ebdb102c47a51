#ifndef TUNE_BASE_CSV_H_
#define TUNE_BASE_CSV_H_

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"

namespace tune::internal {

// A CSV file, as a program writes it or a spreadsheet saves it again: in UTF-8
// or UTF-16, with commas, semicolons, tabs or bars between cells, with decimal
// points or commas, and perhaps with a title above the header.
class CsvTable {
 public:
  struct Row {
    int line = 0;   // Where it starts, from 1.
    Strings cells;  // Trimmed, and as many as the header has.
  };

  // The header is the first row that `is_header` accepts, and the separator is
  // the one that gives it the most cells. Nothing if no row is accepted. Empty
  // rows are left out, as are repeats of the header. Throws InputError, which
  // names the line, for an unclosed quote or a row with too many cells.
  static std::optional<CsvTable> Read(
      const std::string& bytes,
      const std::function<bool(const Strings& cells)>& is_header);

  const Strings& header() const { return header_; }
  const std::vector<Row>& rows() const { return rows_; }

  // Null for an empty cell; else a boolean, a number (NaN and infinities
  // included) or the text. Throws InputError for a number such as 1,024 in a
  // file that does not show which its decimal mark is.
  Json Value(const Row& row, size_t column) const;

 private:
  void FindDecimalMarks();

  Strings header_;
  std::vector<Row> rows_;
  std::string decimal_marks_;  // For each column; 0 if it is unknown.
};

}  // namespace tune::internal

#endif  // TUNE_BASE_CSV_H_
