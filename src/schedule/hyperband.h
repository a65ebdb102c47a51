// HyperBand (Li et al., "Hyperband: A Novel Bandit-Based Approach to
// Hyperparameter Optimization", 2018).
//
// Sizes and milestones are the paper's. Brackets fill in Ray Tune's order, from
// the one without cuts to the one with most, and overlap in time so that no
// slot idles.
#ifndef TUNE_SCHEDULE_HYPERBAND_H_
#define TUNE_SCHEDULE_HYPERBAND_H_

#include <cstdint>
#include <vector>

#include "schedule/catalog.h"

namespace tune::internal {

// So many trials train up to `time`.
struct HyperBandRung {
  int64_t trials = 0;
  double time = 0;
};

// The number of brackets in a cycle.
int HyperBandBrackets(double max_t, double reduction_factor);
// The rungs of the bracket that makes so many cuts.
std::vector<HyperBandRung> HyperBandRungs(double max_t, double reduction_factor,
                                          int cuts);

SettingList HyperBandSettings();
SchedulerChoice ReadHyperBand(const Field& options,
                              const SchedulerContext& context);

}  // namespace tune::internal

#endif  // TUNE_SCHEDULE_HYPERBAND_H_
