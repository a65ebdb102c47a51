// Steers an experiment while it runs.
#ifndef TUNE_CONTROL_H_
#define TUNE_CONTROL_H_

#include <filesystem>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "tune/list_or.h"
#include "tune/types.h"

namespace tune {

// The commands `add`, `set`, `pause`, `resume`, `stop` and `watch`, for the
// experiment in a folder. Safe to copy, and to share between threads. A
// callback may steer its own run, but must not wait for its end.
//
// A request that cannot be met is InvalidArgument, and changes nothing. All but
// Add and Watch are Aborted unless a head on this host runs the experiment.
class Control {
 public:
  explicit Control(std::filesystem::path dir) : dir_(std::move(dir)) {}

  // Queues a trial to start next, on top of `num_samples`; with no run going,
  // in the next one. The searcher chooses what `values` leaves out. Returns a
  // warning for each range or constraint that they break.
  ListOr<std::string> Add(const Config& values) const;

  // Changes `num_samples`, `max_concurrent_trials`, `time_budget_s` or `goal`
  // until the run ends. A null lifts any of the last three.
  absl::Status Set(const nlohmann::json& settings) const;

  // The trial saves and gives up its resources, until it is resumed.
  absl::Status Pause(TrialId trial) const;
  absl::Status Resume(TrialId trial) const;

  // Stops a trial for good; or interrupts the run, and waits for its end.
  absl::Status Stop(std::optional<TrialId> trial = std::nullopt) const;

  // Shows the live table on standard error until the run has ended.
  absl::Status Watch() const;

 private:
  std::filesystem::path dir_;
};

}  // namespace tune

#endif  // TUNE_CONTROL_H_
