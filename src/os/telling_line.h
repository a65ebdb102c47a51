#ifndef TUNE_OS_TELLING_LINE_H_
#define TUNE_OS_TELLING_LINE_H_

#include <string>
#include <string_view>

namespace tune::internal {

// Of the last lines that a failed program wrote to standard error, the one that
// best says why: the last that looks like an error, as Python, C++, Rust, Java,
// R and the shell word theirs. With `or_last`, the last line if none does.
// May be empty.
std::string TellingLine(std::string_view output, bool or_last);

}  // namespace tune::internal

#endif  // TUNE_OS_TELLING_LINE_H_
