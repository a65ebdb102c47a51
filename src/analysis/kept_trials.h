#ifndef TUNE_ANALYSIS_KEPT_TRIALS_H_
#define TUNE_ANALYSIS_KEPT_TRIALS_H_

#include <cstdint>
#include <string>

#include "json/json.h"

namespace tune::internal {

// The trials that a head has left to its workers, as a status holds them. Times
// are seconds since 1970.
struct KeptTrials {
  static KeptTrials FromJson(const Json& json);
  Json ToJson() const;
  std::string DescribeAt(double now) const;

  int64_t count = 0;
  double until = 0;
};

// As a local date and time.
std::string FormatDeadline(double time);

}  // namespace tune::internal

#endif  // TUNE_ANALYSIS_KEPT_TRIALS_H_
