#include "schedule/options.h"

#include <cmath>

#include "model/result.h"

namespace tune::internal {

std::string ReadTimeAttr(const Field& options) {
  const auto given = options.Find("time_attr");
  if (!given) return "training_iteration";
  return ReadResultKey(*given);
}

std::optional<double> ReadMaxT(const Field& options,
                               const SchedulerSetting& setting) {
  if (const auto given = options.Find("max_t")) return given->NumberAbove(0);
  for (const Bound& bound : setting.stop) {
    if (bound.key == ReadTimeAttr(options) && !bound.below) return bound.value;
  }
  return std::nullopt;
}

double ReadReductionFactor(const Field& options, double fallback) {
  const auto given = options.Find("reduction_factor");
  // Nearer to 1, the rungs would be past counting.
  return given ? given->NumberIn(1.01, 1e6) : fallback;
}

std::optional<double> TimeOf(const Result& result, const std::string& time_attr,
                             const Study& study) {
  const auto time = NumberOf(result, time_attr, study);
  return time && !std::isnan(*time) ? time : std::nullopt;
}

bool ReadFlag(const Field& options, const char* key, bool fallback) {
  const auto given = options.Find(key);
  return given ? given->Bool() : fallback;
}

}  // namespace tune::internal
