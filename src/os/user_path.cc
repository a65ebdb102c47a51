#include "os/user_path.h"

#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <regex>

#include "base/text.h"

namespace tune::internal {
namespace {

std::string VariableOrEmpty(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? "" : value;
}

// Empty if there is no such user. An empty name is this process's user.
std::string HomeOf(const std::string& user) {
  if (std::string home = VariableOrEmpty("HOME"); user.empty() && !home.empty())
    return home;
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> buffer;
  if (user.empty()) {
    getpwuid_r(getuid(), &entry, buffer.data(), buffer.size(), &found);
  } else {
    getpwnam_r(user.c_str(), &entry, buffer.data(), buffer.size(), &found);
  }
  return found == nullptr ? "" : found->pw_dir;
}

// The length of the ~ or ~USER that a path begins with, or 0.
size_t LengthOfHome(const std::string& written) {
  return written.starts_with('~') ? std::min(written.find('/'), written.size())
                                  : 0;
}

std::string ExpandVariables(const std::string& text) {
  if (text.find('$') == std::string::npos) return text;
  const std::regex variable(R"(\$(\$|\{([^}]{0,200})\}|([A-Za-z_]\w{0,200})))");
  std::string expanded;
  auto rest = text.cbegin();
  for (std::smatch match; std::regex_search(rest, text.cend(), match, variable);
       rest = match[0].second) {
    const std::string name = match.str(2) + match.str(3);
    const std::string value = match[1] == "$" ? "$" : VariableOrEmpty(name);
    if (value.empty()) {
      throw InputError(fmt::format(
          "the path names the variable {}, which is not set; write $$ for a "
          "dollar sign",
          Quote(name)));
    }
    expanded.append(rest, match[0].first).append(value);
  }
  return expanded.append(rest, text.cend());
}

}  // namespace

std::string ExpandHome(const std::string& written) {
  const size_t length = LengthOfHome(written);
  if (length == 0) return written;
  const std::string home = HomeOf(written.substr(1, length - 1));
  if (home.empty()) {
    throw InputError(
        fmt::format("{} is no user's home folder; write ./ before a name that "
                    "begins with ~",
                    Quote(written.substr(0, length))));
  }
  return home + written.substr(length);
}

Path ExpandPath(const std::string& written) {
  const size_t length = LengthOfHome(written);
  return ExpandHome(ExpandVariables(written.substr(0, length))) +
         ExpandVariables(written.substr(length));
}

std::string EscapePath(const Path& path) {
  std::string escaped;
  for (const char letter : path.native())
    escaped.append(letter == '$' ? 2 : 1, letter);
  return escaped;
}

Path ExpandUnlessPresent(const std::string& written, const Path& base,
                         const Path& inside) {
  const Path literal = base / written;
  std::error_code error;
  return exists(inside.empty() ? literal : literal / inside, error)
             ? Path(written)
             : ExpandPath(written);
}

Path ReadPath(const Field& setting, const Path& base, const Path& inside) {
  return ExpandSetting(setting, [&](const std::string& written) {
    return ExpandUnlessPresent(written, base, inside);
  });
}

}  // namespace tune::internal
