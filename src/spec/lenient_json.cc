#include "spec/lenient_json.h"

#include <iconv.h>

#include <algorithm>
#include <cstdint>

#include "base/error.h"

namespace tune::internal {
namespace {

// The byte-order mark tells iconv which byte comes first.
std::string DecodeUtf16(std::string bytes) {
  iconv_t decoder = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<intptr_t>(decoder) == -1)
    throw Error("this system's C library cannot decode UTF-16");
  std::string text(2 * bytes.size(), '\0');  // Two bytes give at most three.
  char* in = bytes.data();
  char* out = text.data();
  size_t unread = bytes.size();
  size_t room = text.size();
  iconv(decoder, &in, &unread, &out, &room);
  iconv_close(decoder);
  text.resize(text.size() - room);
  if (unread > 0) {
    throw InputError("it starts as UTF-16, but line " +
                     std::to_string(std::ranges::count(text, '\n') + 1) +
                     " holds bytes that are no character; save it as UTF-8");
  }
  return text;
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
  if (bytes.starts_with("\xFE\xFF") || bytes.starts_with("\xFF\xFE"))
    return DecodeUtf16(bytes);
  return bytes;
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
