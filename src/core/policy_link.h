#ifndef TUNE_CORE_POLICY_LINK_H_
#define TUNE_CORE_POLICY_LINK_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <tuple>

#include "core/actions.h"

namespace tune::internal {

// Measures what it takes to pause a trial and to start it again, beyond the
// training itself.
class PauseTimer {
 public:
  void AddStart(double seconds) { start_.Add(seconds); }
  void AddLeave(double seconds) { leave_.Add(seconds); }
  double seconds() const { return start_.mean + leave_.mean; }

 private:
  struct Mean {
    double mean = 0;
    double count = 0;

    void Add(double value) { mean += (value - mean) / ++count; }
  };

  Mean start_;
  Mean leave_;
};

// What the core knows of an open attempt under the `auto` scheduler.
struct PolicyWatch {
  double started_at = 0;
  // When the policy is to be asked. Nothing for the next report.
  std::optional<double> horizon = std::nullopt;
  // Set while the trial awaits the policy's verdict.
  std::optional<Waiting> waiting = std::nullopt;
  int64_t reports = 0;
  double seconds_to_first_report = 0;
  std::optional<double> paused_at = std::nullopt;
};

// The state of the core's exchange with the policy. One question is open at a
// time, so that each verdict takes the one before into account. None of this
// outlives a run.
struct PolicyLink {
  // All that bears on the use of a free slot, but for the passing of time.
  using Stamp = std::tuple<int64_t, int64_t, size_t, size_t, size_t, int64_t,
                           std::optional<double>>;

  struct OpenQuestion {
    std::optional<TrialId> trial;  // Nothing for a free slot.
    int attempt = 0;
    Stamp stamp;
    double asked_at = 0;
  };

  std::optional<OpenQuestion> open;
  std::deque<TrialId> waiting;  // For their turn to be asked about.
  int64_t verdicts_on_trials = 0;
  bool grants_new_trial = false;
  // The policy had no use for a free slot in this state.
  std::optional<Stamp> idle_at;
  PauseTimer timer;
};

}  // namespace tune::internal

#endif  // TUNE_CORE_POLICY_LINK_H_
