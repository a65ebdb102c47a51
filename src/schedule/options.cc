#include "schedule/options.h"

#include <cmath>

#include "model/result.h"

namespace tune::internal {

std::string ReadTimeAttr(const Field& options) {
  const auto given = options.Find(kTimeAttr.name);
  if (!given) return "training_iteration";
  return ReadResultKey(*given);
}

std::optional<double> ReadMaxT(const Field& options,
                               const SchedulerContext& context) {
  if (options.Find(kMaxT.name))
    return ReadSetting(options, kMaxT).get<double>();
  for (const Bound& bound : context.stop) {
    if (bound.key == ReadTimeAttr(options) && !bound.below) return bound.value;
  }
  return std::nullopt;
}

std::optional<double> TimeOf(const Result& result, const std::string& time_attr,
                             const Study& study) {
  const auto time = NumberOf(result, time_attr, study);
  return time && !std::isnan(*time) ? time : std::nullopt;
}

}  // namespace tune::internal
