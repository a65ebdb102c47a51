#include "spec/lenient_json.h"

#include <algorithm>
#include <cstdint>

namespace tune::internal {
namespace {

void AppendUtf8(uint32_t code, std::string& text) {
  if (code < 0x80) return text.push_back(static_cast<char>(code));
  const int tail = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text.push_back(static_cast<char>((0xFF80 >> tail) | (code >> (6 * tail))));
  for (int i = tail - 1; i >= 0; --i)
    text.push_back(static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3F)));
}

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

std::string DecodeText(const std::string& bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) return bytes.substr(3);
  const bool big_endian = bytes.starts_with("\xFE\xFF");
  if (!big_endian && !bytes.starts_with("\xFF\xFE")) return bytes;
  const auto unit = [&](size_t at) -> uint32_t {
    const auto first = static_cast<uint8_t>(bytes[at]);
    const auto second = static_cast<uint8_t>(bytes[at + 1]);
    return big_endian ? first << 8 | second : second << 8 | first;
  };
  std::string text;
  for (size_t at = 2; at + 1 < bytes.size(); at += 2) {
    uint32_t code = unit(at);
    if ((code & 0xFC00) == 0xD800 && at + 3 < bytes.size() &&
        (unit(at + 2) & 0xFC00) == 0xDC00) {
      at += 2;
      code = 0x10000 + ((code & 0x3FF) << 10) + (unit(at) & 0x3FF);
    }
    AppendUtf8(code, text);
  }
  return text;
}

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
