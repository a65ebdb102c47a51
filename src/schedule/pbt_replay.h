// Trains one trial on a schedule of configs that PBT found.
//
// The policy file is Ray Tune's: a JSON list on each line, of the recipient's
// and the donor's tags, their iterations, the donor's config and the new one.
#ifndef TUNE_SCHEDULE_PBT_REPLAY_H_
#define TUNE_SCHEDULE_PBT_REPLAY_H_

#include "schedule/catalog.h"

namespace tune::internal {

SettingList PbtReplaySettings();
SchedulerChoice ReadPbtReplay(const Field& options,
                              const SchedulerContext& context);

}  // namespace tune::internal

#endif  // TUNE_SCHEDULE_PBT_REPLAY_H_
