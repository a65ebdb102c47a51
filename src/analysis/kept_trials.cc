#include "analysis/kept_trials.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <ctime>

#include "base/text.h"

namespace tune::internal {

KeptTrials KeptTrials::FromJson(const Json& json) {
  return {json.at("trials").get<int64_t>(), json.at("until").get<double>()};
}

Json KeptTrials::ToJson() const {
  return {{"trials", count}, {"until", until}};
}

std::string KeptTrials::DescribeAt(double now) const {
  if (now >= until) {
    return fmt::format("the time for {} to run without a head ran out at {}",
                       Count(count, "trial"), FormatDeadline(until));
  }
  return fmt::format("{} may run without a head until {}, which is in {}",
                     Count(count, "trial"), FormatDeadline(until),
                     FormatDuration(until - now));
}

std::string FormatDeadline(double time) {
  const auto seconds = static_cast<std::time_t>(time);
  std::tm local{};
  localtime_r(&seconds, &local);
  return fmt::format("{:%F %T}", local);
}

}  // namespace tune::internal
