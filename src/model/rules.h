// The settings of an experiment that the core acts on.
#ifndef TUNE_MODEL_RULES_H_
#define TUNE_MODEL_RULES_H_

#include <optional>
#include <string>
#include <vector>

#include "model/scoring.h"
#include "model/types.h"
#include "placement/group.h"
#include "tune/fact.h"

namespace tune::internal {

// The setting `checkpoint`.
struct CheckpointRules {
  int64_t every = 0;  // Iterations; 0 for no period, as with every_s.
  std::optional<double> every_s;
  bool at_end = true;
  std::optional<int64_t> keep;
  std::string score;  // Empty: the newest are the best.
  Mode order = Mode::kMax;
  std::optional<int64_t> disk_budget;

  // Whether workers choose the period.
  bool is_automatic() const { return every == 0 && !every_s; }
};

// The setting `failure`.
struct FailureRules {
  int64_t max_failures = 0;  // -1 for no limit.
  bool fail_fast = false;
  std::optional<int64_t> max_failed_trials;
  double trial_timeout_s = 0;  // 0 for no limit, as with stall_timeout_s.
  double stall_timeout_s = 0;
  double grace_s = 15;
  bool enforce_memory = false;
  bool retries_exceptions = true;
};

// The setting `patience`.
struct PatienceRules {
  std::optional<int64_t> steps;
  std::optional<int64_t> trials;
};

// The setting `repeats`.
struct RepeatRules {
  int min = 1;
  int max = 1;
  // A scheduler judges each config's first repeat, and the others follow only
  // if that one finishes.
  bool after_first = false;
};

// The settings of the `auto` scheduler.
struct PolicyRules {
  std::string time_attr = "training_iteration";
  std::optional<double> max_t = std::nullopt;
};

// A process runs in every bundle that is not empty.
struct GroupRules {
  bool all_report = true;  // Otherwise only rank 0 reports and saves.
  bool first_bundle_idle = false;
  double timeout_s =
      1800;  // How long a rank may wait for the others at a report.
};

// All that the core needs of an experiment's settings.
struct Rules {
  Study study;
  Scoring scoring;
  PatienceRules patience;
  std::optional<RepeatRules> repeats;
  std::optional<int64_t> trial_count;  // Without repeats. Nothing for no limit.
  std::optional<int64_t> max_concurrent_trials;
  int64_t max_pending_trials = 16;
  std::optional<double> time_budget_s;
  std::optional<double> goal;
  std::vector<Bound> stop;  // With the scheduler's `max_t`.
  ResourceRequest resources;
  bool computed_requests = false;  // Trials bring their own, which may differ.
  bool wait_for_resources = false;
  CheckpointRules checkpoint;
  FailureRules failure;
  std::optional<GroupRules> group;
  std::optional<PolicyRules> policy;
};

}  // namespace tune::internal

#endif  // TUNE_MODEL_RULES_H_
