// Which parameters decide whether a trial is among the best: PED-ANOVA
// (Watanabe, Bansal and Hutter, IJCAI 2023).
//
// A parameter's weight is the Pearson divergence of its distribution among the
// top trials from that among all, which is the variance of the chance of being
// a top trial, given the parameter. Departures from the paper: densities are
// histograms over ranks, so no scale need be known; the divergence that chance
// alone would give is subtracted; and a conditional parameter is judged among
// the trials that have it.
#ifndef TUNE_ANALYSIS_IMPORTANCE_H_
#define TUNE_ANALYSIS_IMPORTANCE_H_

#include <vector>

#include "record/reader.h"
#include "tune/analysis.h"

namespace tune::internal {

inline constexpr size_t kFewestForImportance = 10;

// A trial, as far as importance is concerned.
struct ScoredConfig {
  ConfigPtr config;
  double score = 0;  // Higher is better. Not NaN.
};

// One for each parameter that varies, largest first. O(n log n) for each.
std::vector<Importance> WeighParameters(
    const std::vector<ScoredConfig>& trials);

// By each trial's last value of the metric, without failed trials. Throws
// NotFoundError if fewer than kFewestForImportance have one.
std::vector<Importance> FindImportance(RecordReader& reader);

}  // namespace tune::internal

#endif  // TUNE_ANALYSIS_IMPORTANCE_H_
