// Notices that a range may be too narrow.
#ifndef TUNE_ANALYSIS_EDGES_H_
#define TUNE_ANALYSIS_EDGES_H_

#include <vector>

#include "record/reader.h"
#include "space/space.h"

namespace tune::internal {

// A config with its trial's place in the ranking.
struct RankedConfig {
  RankKey rank;
  ConfigPtr config;
};

// A sentence for each parameter whose best trials crowd an end of its range.
// It names the parameter, and suggests a wider range.
Strings EdgeHints(const Space& space, std::vector<RankedConfig> trials);

// The same for an experiment that has one objective.
Strings EdgeHints(RecordReader& reader);

}  // namespace tune::internal

#endif  // TUNE_ANALYSIS_EDGES_H_
