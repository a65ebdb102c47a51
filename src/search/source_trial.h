#ifndef TUNE_SEARCH_SOURCE_TRIAL_H_
#define TUNE_SEARCH_SOURCE_TRIAL_H_

#include <vector>

#include "json/json.h"
#include "model/pareto.h"

namespace tune::internal {

// A trial of another search, whose space, data and code may differ from ours.
struct SourceTrial {
  Json config;
  Losses losses;  // Finite, for each of our objectives; empty if it failed.
};

// The trials of one source, whose losses are comparable with each other.
using SourceTrials = std::vector<SourceTrial>;

}  // namespace tune::internal

#endif  // TUNE_SEARCH_SOURCE_TRIAL_H_
