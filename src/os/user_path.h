// Paths as users write them in settings and flags, where no shell has seen
// them. Refusals throw InputError.
#ifndef TUNE_OS_USER_PATH_H_
#define TUNE_OS_USER_PATH_H_

#include <string>

#include "base/field.h"
#include "os/file.h"

namespace tune::internal {

// Replaces a leading ~ or ~USER.
std::string ExpandHome(const std::string& written);

// As ExpandHome, and replaces $NAME and ${NAME}; $$ stands for $. A variable
// that is unset or empty is refused.
Path ExpandPath(const std::string& written);

// The text that ExpandPath turns into this absolute path.
std::string EscapePath(const Path& path);

// As ExpandPath, but a path is taken literally if BASE/WRITTEN exists, or with
// `inside`, BASE/WRITTEN/INSIDE. Real names may hold these signs, and earlier
// releases took all paths so. A relative path stays relative.
Path ExpandUnlessPresent(const std::string& written, const Path& base,
                         const Path& inside = {});

// Calls `expand` with a setting's text, and blames the setting for a refusal.
template <typename Expand>
Path ExpandSetting(const Field& setting, Expand expand) {
  const std::string written = setting.Name();
  try {
    return expand(written);
  } catch (const InputError& error) {
    setting.Fail(error.what());
  }
}

// ExpandUnlessPresent, for a setting.
Path ReadPath(const Field& setting, const Path& base, const Path& inside = {});

}  // namespace tune::internal

#endif  // TUNE_OS_USER_PATH_H_
