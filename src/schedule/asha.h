// Asynchronous successive halving (Li et al., "A System for Massively Parallel
// Hyperparameter Tuning", 2020).
//
// By default a trial is stopped at a rung where it falls short of those before
// it, as in Ray Tune. Unlike there, NaN stops a trial, only the highest rung
// reached counts, and ties go on. With `promote`, trials pause at each rung and
// the best are resumed, as in the paper.
#ifndef TUNE_SCHEDULE_ASHA_H_
#define TUNE_SCHEDULE_ASHA_H_

#include "schedule/catalog.h"

namespace tune::internal {

SettingList AshaSettings();
SchedulerChoice ReadAsha(const Field& options, const SchedulerContext& context);

}  // namespace tune::internal

#endif  // TUNE_SCHEDULE_ASHA_H_
