// The keys that the core acts on.
#ifndef TUNE_MODEL_SETTINGS_H_
#define TUNE_MODEL_SETTINGS_H_

#include "base/setting.h"
#include "model/rules.h"

namespace tune::internal {

// `metric` and `mode`, which ReadObjectives reads.
SettingList ObjectiveSettings();

SettingList RuleSettings();

// Reads RuleSettings and `resources` from the top level. `rules.study` must be
// set. Throws InputError.
void ReadRules(const Field& root, Rules& rules);

}  // namespace tune::internal

#endif  // TUNE_MODEL_SETTINGS_H_
