// Options that several schedulers share.
#ifndef TUNE_SCHEDULE_OPTIONS_H_
#define TUNE_SCHEDULE_OPTIONS_H_

#include <map>
#include <optional>
#include <string>

#include "schedule/catalog.h"

namespace tune::internal {

inline constexpr Setting kTimeAttr = {
    "time_attr", takes::Name(),
    "The key that measures a trial's progress. Default: training_iteration."};
std::string ReadTimeAttr(const Field& options);

inline constexpr Setting kMaxT = {
    .name = "max_t",
    .type = takes::NumberAbove(0),
    .help = "The most that a trial may run. Default: the bound in `stop`.",
    .on_rerun = OnRerun::kMayRise};
std::optional<double> ReadMaxT(const Field& options,
                               const SchedulerContext& context);

constexpr Setting ReductionFactorSetting(SettingTarget target) {
  // Nearer to 1, the rungs would be past counting.
  return {"reduction_factor", takes::Number(1.01, 1e6),
          "One trial in so many goes on from a rung.", target};
}

constexpr Setting StopLastTrialsSetting(SettingTarget target) {
  return {"stop_last_trials", takes::Flag(), "Whether trials stop at max_t.",
          target};
}

inline constexpr SettingType kFunctionType = takes::Custom(R"({
  "type": "object",
  "required": ["$function"],
  "properties": {"$function": {"description": "A C++ function that the program supplies.", "type": "string"}}
})");

// The C++ function that {"$function": NAME} names. `member` is where in
// Experiment a program supplies it.
template <typename Function>
Function ReadFunctionOption(const Field& option,
                            const std::map<std::string, Function>& supplied,
                            const std::string& member) {
  if (!option.json().is_object()) option.Expected(R"({"$function": NAME})");
  option.AllowKeys({"$function"});
  const Field name = option.Get("$function");
  const auto found = supplied.find(name.Name());
  if (found == supplied.end() || !found->second) {
    name.Fail(Quote(name.json()) +
              " is a C++ function, so only a program that supplies it in "
              "Experiment::" +
              member + " can run this");
  }
  return found->second;
}

// The result's value of `time_attr`, unless that is missing or NaN.
std::optional<double> TimeOf(const Result& result, const std::string& time_attr,
                             const Study& study);

}  // namespace tune::internal

#endif  // TUNE_SCHEDULE_OPTIONS_H_
