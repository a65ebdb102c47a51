// Reading and writing values as people type them.
#ifndef TUNE_BASE_TEXT_H_
#define TUNE_BASE_TEXT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "json/json.h"

namespace tune::internal {

using Strings = std::vector<std::string>;

std::string Lower(std::string_view text);
std::string Join(const Strings& words, std::string_view separator = ", ");

// The candidate that `word` is most likely a misspelling of, if any.
std::optional<std::string> Nearest(std::string_view word,
                                   const Strings& candidates);

// ` (did you mean "x"?)`, or nothing.
std::string DidYouMean(std::string_view word, const Strings& candidates);

// All of `text` as an integer or a real, "nan" and "inf" included.
std::optional<Json> ParseNumber(std::string_view text);

// Drops the noise of binary fractions: 3 * 0.05 is 0.15, and 0.3 / 0.1 is 3.
// It keeps so many significant digits, and all of a whole number.
double Tidy(double value, int digits = 15);

// origin + count * step, as tidy as on paper.
double StepFrom(double origin, double step, int64_t count);

// The seconds of a duration such as "45s", "1.5h" or "2d 12h".
std::optional<double> ParseDuration(std::string_view text);

// The shortest text that reads back as `number`; whole numbers have no ".0".
std::string FormatNumber(double number);

// A value as an argument or a cell: strings bare, the rest as compact JSON. A
// real keeps its point, as in 1.0.
std::string FormatValue(const Json& value);

// A value for a message: as JSON, cut short if long.
std::string Quote(const Json& value);

// Such as "4.2s", "3m07s" and "2h05m".
std::string FormatDuration(double seconds);

// Such as "1 trial" and "3 trials".
std::string Count(int64_t number, std::string_view noun);

// Without its end.
std::string FirstLine(std::string_view text);

// `word` as a shell would need it.
std::string ShellWord(const std::string& word);

// `text` with control characters spelled out, so a terminal only shows it.
std::string Printable(std::string_view text, bool keep_lines = false);

}  // namespace tune::internal

#endif  // TUNE_BASE_TEXT_H_
