// Options that several schedulers share.
#ifndef TUNE_SCHEDULE_OPTIONS_H_
#define TUNE_SCHEDULE_OPTIONS_H_

#include <map>
#include <optional>
#include <string>

#include "schedule/catalog.h"

namespace tune::internal {

// `time_attr`, by default "training_iteration".
std::string ReadTimeAttr(const Field& options);

// `max_t`, by default the bound that `stop` puts on `time_attr`.
std::optional<double> ReadMaxT(const Field& options,
                               const SchedulerSetting& setting);

// `reduction_factor`.
double ReadReductionFactor(const Field& options, double fallback);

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

bool ReadFlag(const Field& options, const char* key, bool fallback);

}  // namespace tune::internal

#endif  // TUNE_SCHEDULE_OPTIONS_H_
