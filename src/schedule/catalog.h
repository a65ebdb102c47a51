// The built-in schedulers, by name.
#ifndef TUNE_SCHEDULE_CATALOG_H_
#define TUNE_SCHEDULE_CATALOG_H_

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/setting.h"
#include "model/rules.h"
#include "model/types.h"
#include "space/space.h"
#include "tune/scheduler.h"

namespace tune::internal {

// What a scheduler's options are read against.
struct SchedulerContext {
  Study study;
  std::vector<Bound> stop = {};
  size_t bundles = 1;  // How many a trial asks for, as far as the settings say.
  SampleFunctions functions = {};
  std::map<std::string, ResourcePolicy> policies = {};
  // The user's own types, for a scheduler that wraps another.
  std::map<std::string, SchedulerFactory> schedulers = {};
  // The text of a file that the options name. Throws Error.
  std::function<std::string(const std::string& path)> read_file = nullptr;
  // Whether a config meets the constraints. Null admits all.
  std::function<bool(const Json& config)> admits = nullptr;
  // Recomputes a config's formulas. Null changes nothing.
  std::function<Json(Json config)> derive = nullptr;
  // Keeps a changed config within a conditional space, as Conform does. Null
  // changes nothing.
  std::function<Json(const Json& before, Json after, uint64_t seed)> conform =
      nullptr;
};

// A scheduler, and what it implies for the rest of the experiment.
struct SchedulerChoice {
  std::unique_ptr<Scheduler> scheduler;
  // `max_t`, which workers check like a bound of `stop`.
  std::optional<Bound> limit = std::nullopt;
  bool pauses = false;  // So trials must be able to save.
  // Shaped like `config`, whose missing keys it supplies.
  Json initial_space = Json::object();
  // Its trials run side by side, so their number must be finite, and a searcher
  // would have nothing to learn from.
  bool needs_fixed_population = false;
  // It runs one trial, whose config `initial_space` gives: that overrides
  // `config`, and num_samples must be 1.
  bool replays = false;
  // Set if a TrainingPolicy is to decide, while `scheduler` does nothing.
  std::optional<PolicyRules> policy = std::nullopt;
};

// The key `scheduler`.
SettingList ScheduleSettings();

Variants SchedulerVariants();

// Reads an object with a `type`. Throws InputError.
SchedulerChoice ReadScheduler(const Field& options,
                              const SchedulerContext& context);

// The same for MakeScheduler, which also takes a name.
SchedulerChoice ReadSchedulerToWrap(const Json& options,
                                    const SchedulerContext& context);

}  // namespace tune::internal

#endif  // TUNE_SCHEDULE_CATALOG_H_
