#include "base/unicode.h"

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

}  // namespace

std::string DecodeText(const std::string& bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) return bytes.substr(3);
  if (bytes.starts_with("\xFE\xFF") || bytes.starts_with("\xFF\xFE"))
    return DecodeUtf16(bytes);
  return bytes;
}

}  // namespace tune::internal
