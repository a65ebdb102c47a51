// Parts of our settings that several formats need.
#ifndef TUNE_IMPORT_PARTS_H_
#define TUNE_IMPORT_PARTS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "import/import.h"

namespace tune::internal {

// Reading.

// A number, which may be written as a string, as an integer or a real.
Json WrittenNumber(const Field& field);
double NumberOr(const Field& object, std::string_view key, double fallback);
// The text of a scalar member; `fallback` if it is absent.
std::string TextOr(const Field& object, std::string_view key,
                   const std::string& fallback = "");
// An empty object if it is absent.
Field ObjectOr(const Field& object, std::string_view key);
// Lists as dropped each member that is set and not among `kept`.
void DropOthers(const Field& object, const Strings& kept, Imported& out);

// Forms of `config`.

// `value` as a constant, even if it looks like a range.
Json LiteralForm(const Json& value);
// An object of forms, even if its keys look like those of a range.
Json NestedForm(Json members);
// Even odds among the items of a list, each a constant.
Json ChoiceForm(const Json& items);
// {"uniform": [low, high]} or the like. Equal ends give a constant.
Json RangeForm(const char* name, const Json& low, const Json& high);
// low, low + step, ... with even odds: integers if `low` and `step` are, and
// otherwise reals. Blames `field` if there is none.
Json StepsForm(const Field& field, const Json& low, double high,
               const Json& step, bool includes_high);

// The experiment.

// Makes a grid of the choices and steps in `config`, which is cut short at
// `most_trials`. A search that cannot be a grid spreads its trials instead.
void WalkAsGrid(std::optional<int64_t> most_trials, Imported& out);
// `type` is ours, or empty if we lack the method that `field` names.
void SetSearcher(const std::string& type, const Field& field, Imported& out);
// If the searcher has any.
void SetStartupTrials(const Field& count, Imported& out);
// The start of a command for a file that names no program.
Json ProgramWords(const ImportInput& input, Imported& out);
// `text` as an argument in which no brace is a placeholder.
std::string EscapeBraces(std::string_view text);
// The line of Python that reports these metrics.
std::string ReportingLine(const Strings& metrics);

}  // namespace tune::internal

#endif  // TUNE_IMPORT_PARTS_H_
