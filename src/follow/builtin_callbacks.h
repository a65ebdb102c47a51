#ifndef TUNE_FOLLOW_BUILTIN_CALLBACKS_H_
#define TUNE_FOLLOW_BUILTIN_CALLBACKS_H_

#include <memory>
#include <vector>

#include "base/setting.h"
#include "os/file.h"
#include "tune/callback.h"

namespace tune::internal {

// What the built-in callbacks need to know of their experiment.
struct CallbackContext {
  Path base_dir;  // Relative paths in the settings start here.
  Path dir;       // The experiment's folder.
  uint64_t seed = 0;
};

// The key `callbacks`.
SettingList CallbackSettings();

// Makes the built-in callbacks from a list of objects with a `type`. Throws
// InputError.
std::vector<std::shared_ptr<Callback>> ReadCallbacks(
    const Field& list, const CallbackContext& context);

}  // namespace tune::internal

#endif  // TUNE_FOLLOW_BUILTIN_CALLBACKS_H_
