// Options that several schedulers share.
#ifndef TUNE_SCHEDULE_OPTIONS_H_
#define TUNE_SCHEDULE_OPTIONS_H_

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

bool ReadFlag(const Field& options, const char* key, bool fallback);

}  // namespace tune::internal

#endif  // TUNE_SCHEDULE_OPTIONS_H_
