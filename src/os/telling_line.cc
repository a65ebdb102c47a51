#include "os/telling_line.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "base/table.h"
#include "base/text.h"

namespace tune::internal {
namespace {

// 2 for a line that names an exception, 1 for one with a word of failure.
int WeightOf(const std::string& line) {
  // As in "ValueError: x", also behind a launcher's "[rank0]: ".
  for (const char* mark : {"Error: ", "Exception: ", "what(): "}) {
    if (line.find(mark) != std::string::npos &&
        line.find("raise ") == std::string::npos)
      return 2;
  }
  // Frames of a stack, and the source lines in them, are indented.
  if (std::isspace(static_cast<unsigned char>(line[0])) != 0) return 0;
  const std::string lower = Lower(line);
  if (lower.find("warning") != std::string::npos) return 0;
  constexpr std::array kWords = {"error",   "exception", "fatal",   "panicked",
                                 "assert",  "not found", "no such", "denied",
                                 "cannot ", "can't "};
  return std::ranges::any_of(kWords,
                             [&](const char* word) {
                               return lower.find(word) != std::string::npos;
                             })
             ? 1
             : 0;
}

}  // namespace

std::string TellingLine(std::string_view output, bool or_last) {
  constexpr size_t kLongest = 300;
  std::string telling;
  int best = or_last ? 0 : 1;
  const Strings lines = absl::StrSplit(
      std::string(output), absl::ByAnyChar("\r\n"), absl::SkipWhitespace());
  for (const std::string& line : lines) {
    if (const int weight = WeightOf(line); weight >= best) {
      best = weight;
      telling = line;
    }
  }
  absl::StripAsciiWhitespace(&telling);
  return Truncate(telling, kLongest);
}

}  // namespace tune::internal
