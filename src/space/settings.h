// The keys that describe the search space.
#ifndef TUNE_SPACE_SETTINGS_H_
#define TUNE_SPACE_SETTINGS_H_

#include <string>

#include "base/setting.h"
#include "space/space.h"

namespace tune::internal {

SettingList SpaceSettings();

// Blames `field`, in an InputError, unless some config has a value at `path`.
void RequireParameter(const Field& field, const std::string& path,
                      const Space& space);

}  // namespace tune::internal

#endif  // TUNE_SPACE_SETTINGS_H_
