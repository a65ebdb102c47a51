#include "spec/lenient_json.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace tune::internal {
namespace {

// Just past the string that opens at `start`.
size_t EndOfString(const std::string& text, size_t start) {
  size_t at = start + 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return at + 1;
}

// Just past the comment that opens at `start`; `start` if there is none.
size_t EndOfComment(const std::string& text, size_t start) {
  if (text.compare(start, 2, "//") == 0)
    return std::min(text.find_first_of("\r\n", start), text.size());
  if (text.compare(start, 2, "/*") != 0) return start;
  const size_t end = text.find("*/", start + 2);
  return end == std::string::npos ? start : end + 2;
}

}  // namespace

std::string ToStrictJson(std::string text) {
  size_t comma = std::string::npos;  // One that follows a value, with nothing
                                     // after it yet.
  char last = '[';
  for (size_t at = 0; at < text.size();) {
    const char letter = text[at];
    if (letter == '/') {
      const size_t end = EndOfComment(text, at);
      // The parser will refuse the slash.
      if (end == at) break;
      for (; at < end; ++at) text[at] = text[at] == '\n' ? '\n' : ' ';
      continue;
    }
    if (letter != ' ' && letter != '\t' && letter != '\r' && letter != '\n') {
      if ((letter == '}' || letter == ']') && comma != std::string::npos)
        text[comma] = ' ';
      comma = letter == ',' && last != '[' && last != '{' && last != ','
                  ? at
                  : std::string::npos;
      last = letter;
    }
    at = letter == '"' ? EndOfString(text, at) : at + 1;
  }
  return text;
}

std::optional<Json> ParseWrittenNumber(std::string_view text) {
  std::optional<Json> number = ParseNumber(text);
  if (!number || text.find_first_of("eE") == std::string_view::npos)
    return number;
  const auto value = number->get<double>();
  // From here on, a real too is printed with an exponent and no point.
  constexpr double kLongest = 1e16;
  if (value == std::floor(value) && std::abs(value) < kLongest)
    number = static_cast<int64_t>(value);
  return number;
}

std::string WriteOutExponents(const std::string& text) {
  std::string written;
  for (size_t at = 0, end = 0; at < text.size(); at = end) {
    end = text[at] == '"'
              ? EndOfString(text, at)
              : std::max(at + 1, text.find_first_not_of("-+.0123456789eE", at));
    const std::string_view token = std::string_view(text).substr(at, end - at);
    const auto number = ParseWrittenNumber(token);
    written += number && number->is_number_integer() ? Dump(*number) : token;
  }
  return written;
}

bool IsWorthLocating(size_t located, const Strings& path) {
  constexpr size_t kMostKeys = 100000;
  constexpr size_t kLongestName = 256;
  return located < kMostKeys &&
         std::ranges::all_of(path, [](const std::string& name) {
           return name.size() <= kLongestName;
         });
}

}  // namespace tune::internal
