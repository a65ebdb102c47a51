// Runs one trial in the foreground, as `tunectl debug` does.
#ifndef TUNE_DEBUG_H_
#define TUNE_DEBUG_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tune/experiment.h"

namespace tune {

struct DebugOptions {
  // A trial in the experiment's folder. Without one, a config is sampled.
  std::optional<TrialId> trial = std::nullopt;
  bool from_checkpoint = false;  // Starts from that trial's newest.
  // Goes in front of the trial's command, as in {"gdb", "--args"}.
  std::vector<std::string> under = {};
};

// Runs the trial on this program's terminal, prints each report, and returns
// the trial's exit status. The experiment's folder is only read.
absl::StatusOr<int> Debug(const Experiment& experiment,
                          const DebugOptions& options = {});

}  // namespace tune

#endif  // TUNE_DEBUG_H_
