// The key `group`, which runs a trial as several ranks.
#ifndef TUNE_BACKEND_SETTINGS_H_
#define TUNE_BACKEND_SETTINGS_H_

#include <string>

#include "base/setting.h"
#include "model/rules.h"

namespace tune::internal {

SettingList BackendSettings();

// Reads `group` into `rules`, and returns the name of its back end, which may
// be one of those that the program has `supplied`. Throws InputError.
std::string ReadGroup(const Field& group, const Strings& supplied,
                      GroupRules& rules);

}  // namespace tune::internal

#endif  // TUNE_BACKEND_SETTINGS_H_
