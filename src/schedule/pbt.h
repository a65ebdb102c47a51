// Population based training (Jaderberg et al., "Population Based Training of
// Neural Networks", 2017), with truncation selection.
//
// Unlike in Ray Tune, mutations stay in range, a `choice` moves as a list does,
// an integer moves by at least one, and NaN ranks last.
#ifndef TUNE_SCHEDULE_PBT_H_
#define TUNE_SCHEDULE_PBT_H_

#include "schedule/catalog.h"

namespace tune::internal {

SettingList PbtSettings();
SchedulerChoice ReadPbt(const Field& options, const SchedulerContext& context);

}  // namespace tune::internal

#endif  // TUNE_SCHEDULE_PBT_H_
