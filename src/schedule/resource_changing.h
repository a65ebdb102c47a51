// Wraps another scheduler. Whenever that lets a trial go on, a policy may give
// the trial other resources, with which it restarts from a checkpoint.
#ifndef TUNE_SCHEDULE_RESOURCE_CHANGING_H_
#define TUNE_SCHEDULE_RESOURCE_CHANGING_H_

#include "schedule/catalog.h"

namespace tune::internal {

SettingList ResourceChangingSettings();
SchedulerChoice ReadResourceChanging(const Field& options,
                                     const SchedulerContext& context);

}  // namespace tune::internal

#endif  // TUNE_SCHEDULE_RESOURCE_CHANGING_H_
