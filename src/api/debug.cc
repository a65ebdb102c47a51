#include "tune/debug.h"

#include "base/status.h"
#include "debug/debug_trial.h"
#include "spec/named_function.h"

namespace tune {

absl::StatusOr<int> Debug(const Experiment& experiment,
                          const DebugOptions& options) {
  return internal::CatchAsStatus([&] {
    return internal::DebugTrial(internal::WithFunctionNamed(experiment), {},
                                options);
  });
}

}  // namespace tune
