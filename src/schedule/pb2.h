// Population based bandits (Parker-Holder et al., "Provably Efficient Online
// Hyperparameter Optimization with Population-Based Bandits", 2020): PBT, with
// each copy's values chosen by a Gaussian process of the score's rate of
// change.
//
// The bound adds standard deviations, where Ray Tune adds variances. The model
// sees a fixed window of recent intervals, which keeps each decision short.
#ifndef TUNE_SCHEDULE_PB2_H_
#define TUNE_SCHEDULE_PB2_H_

#include "schedule/catalog.h"

namespace tune::internal {

SettingList Pb2Settings();
SchedulerChoice ReadPb2(const Field& options, const SchedulerContext& context);

}  // namespace tune::internal

#endif  // TUNE_SCHEDULE_PB2_H_
