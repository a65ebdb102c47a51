// From what editors save to what a strict JSON parser takes. Lines keep their
// numbers.
#ifndef TUNE_SPEC_LENIENT_JSON_H_
#define TUNE_SPEC_LENIENT_JSON_H_

#include <string>

namespace tune::internal {

// UTF-8 without a byte-order mark, from UTF-8 or from UTF-16 with one. Throws
// InputError if the UTF-16 is damaged.
std::string DecodeText(const std::string& bytes);

// Blanks out comments and trailing commas.
std::string ToStrictJson(std::string text);

}  // namespace tune::internal

#endif  // TUNE_SPEC_LENIENT_JSON_H_
