#ifndef TUNE_TOOLS_TUNECTL_LISTING_H_
#define TUNE_TOOLS_TUNECTL_LISTING_H_

#include <functional>
#include <string>

#include "base/text.h"
#include "json/json.h"

namespace tune::internal {

// Passes each row to its argument. It may be called twice, and must give the
// same rows.
using RowSource = std::function<void(const std::function<void(const Json&)>&)>;

void PrintCsvLine(const std::vector<Json>& cells);

// Prints objects as a JSON array, or flattened as CSV or a table. Only a table
// is held in memory. The `leading` columns come first.
void PrintRows(const std::string& format, const Strings& leading,
               const RowSource& source);

// Prints one object and returns true, unless the format is a table.
bool PrintAsData(const std::string& format, const Json& object);

}  // namespace tune::internal

#endif  // TUNE_TOOLS_TUNECTL_LISTING_H_
