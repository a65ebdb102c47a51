// The median stopping rule (Golovin et al., "Google Vizier: A Service for
// Black-Box Optimization", 2017): a trial loses if its best score is below the
// median of the others' running averages. A decision costs O(log^2 results).
//
// Unlike in Ray Tune, NaN results and peers with nothing to average are left
// out, and a trial that lacks peers yields its slot only if `min_time_slice` is
// given, so that by default trials need not be able to save.
#ifndef TUNE_SCHEDULE_MEDIAN_H_
#define TUNE_SCHEDULE_MEDIAN_H_

#include "schedule/catalog.h"

namespace tune::internal {

SettingList MedianSettings();
SchedulerChoice ReadMedian(const Field& options,
                           const SchedulerContext& context);

}  // namespace tune::internal

#endif  // TUNE_SCHEDULE_MEDIAN_H_
