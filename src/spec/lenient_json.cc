#include "spec/lenient_json.h"

#include <algorithm>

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

}  // namespace tune::internal
