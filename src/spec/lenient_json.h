// From what editors save to what a strict JSON parser takes. Lines keep their
// numbers.
#ifndef TUNE_SPEC_LENIENT_JSON_H_
#define TUNE_SPEC_LENIENT_JSON_H_

#include <string>

#include "base/unicode.h"

namespace tune::internal {

// Blanks out comments and trailing commas.
std::string ToStrictJson(std::string text);

}  // namespace tune::internal

#endif  // TUNE_SPEC_LENIENT_JSON_H_
