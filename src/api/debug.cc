#include "tune/debug.h"

#include "base/status.h"
#include "debug/debug_trial.h"

namespace tune {

absl::StatusOr<int> Debug(const Experiment& experiment,
                          const DebugOptions& options) {
  return internal::CatchAsStatus(
      [&] { return internal::DebugTrial(experiment, {}, options); });
}

}  // namespace tune
