// What PBT and PB2 share: scoring a population at intervals, and replacing its
// worst trials by copies of its best. A decision costs O(n log n) in its size.
#ifndef TUNE_SCHEDULE_POPULATION_H_
#define TUNE_SCHEDULE_POPULATION_H_

#include <memory>
#include <optional>
#include <vector>

#include "schedule/catalog.h"
#include "schedule/options.h"

namespace tune::internal {

// A trial's state when it was scored or saved.
struct TrialSnapshot {
  double time = 0;
  double score = 0;  // Higher is better; NaN counts as -infinity.
  ConfigPtr config;
};

// Chooses the config with which a copy goes on.
class Explorer {
 public:
  virtual ~Explorer() = default;

  // A trial has trained from `from` to `to`, with to.config.
  virtual void Learn(const TrialSnapshot& /*from*/,
                     const TrialSnapshot& /*to*/) {}

  // `untried` are the configs of copies that have not been scored yet.
  virtual Config Explore(const TrialSnapshot& donor,
                         const std::vector<Config>& untried,
                         uint64_t seed) const = 0;
};

// The keys that ReadPopulation reads. Only PBT takes `burn_in_period`.
SettingList PopulationSettings(bool with_burn_in);
SchedulerChoice ReadPopulation(const Field& options,
                               const SchedulerContext& context,
                               std::unique_ptr<Explorer> explorer);

inline constexpr Setting kCustomExploreFn = {
    "custom_explore_fn", kFunctionType,
    "Is given each new config, and returns the one to use."};

// The last steps of exploring: conditional parameters, `custom_explore_fn`,
// formulas and constraints.
class ConfigPostprocessor {
 public:
  ConfigPostprocessor(const Field& options, const SchedulerContext& context);

  // `config` is a changed copy of `donor`. Nothing if it breaks a constraint.
  std::optional<Config> Apply(const Config& donor, Config config,
                              uint64_t seed) const;

 private:
  SampleFunctions::mapped_type custom_;
  std::function<bool(const Json&)> admits_;
  std::function<Json(Json)> derive_;
  std::function<Json(const Json&, Json, uint64_t)> conform_;
};

}  // namespace tune::internal

#endif  // TUNE_SCHEDULE_POPULATION_H_
