#ifndef TUNE_BASE_UNICODE_H_
#define TUNE_BASE_UNICODE_H_

#include <string>

namespace tune::internal {

// UTF-8 without a byte-order mark, from UTF-8 or from UTF-16 with one. Throws
// InputError if the UTF-16 is damaged.
std::string DecodeText(const std::string& bytes);

}  // namespace tune::internal

#endif  // TUNE_BASE_UNICODE_H_
