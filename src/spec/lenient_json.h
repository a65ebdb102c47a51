// From what editors save to what a strict JSON parser takes. Lines keep their
// numbers.
#ifndef TUNE_SPEC_LENIENT_JSON_H_
#define TUNE_SPEC_LENIENT_JSON_H_

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"
#include "base/unicode.h"

namespace tune::internal {

// Blanks out comments and trailing commas.
std::string ToStrictJson(std::string text);

// As ParseNumber, but a whole number with an exponent, such as 1e3, is an
// integer.
std::optional<Json> ParseWrittenNumber(std::string_view text);

// JSON text in which such numbers are written out, so that they parse as
// integers.
std::string WriteOutExponents(const std::string& text);

// Whether to keep the line of the key at `path`, when so many are kept already.
// Past some bounds, messages give the line of a key further out.
bool IsWorthLocating(size_t located, const Strings& path);

}  // namespace tune::internal

#endif  // TUNE_SPEC_LENIENT_JSON_H_
