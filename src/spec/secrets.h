#ifndef TUNE_SPEC_SECRETS_H_
#define TUNE_SPEC_SECRETS_H_

#include "base/setting.h"

namespace tune::internal {

// Removes or masks, at any depth of `object`, each key that `settings` declare
// the record does not keep.
void RemoveSecrets(const SettingList& settings, Json& object);

}  // namespace tune::internal

#endif  // TUNE_SPEC_SECRETS_H_
