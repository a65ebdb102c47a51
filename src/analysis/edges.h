// Notices that a range may be too narrow.
#ifndef TUNE_ANALYSIS_EDGES_H_
#define TUNE_ANALYSIS_EDGES_H_

#include <string>
#include <vector>

#include "record/reader.h"
#include "space/space.h"

namespace tune::internal {

// A config with its trial's place in the ranking.
struct RankedConfig {
  RankKey rank;
  ConfigPtr config;
};

// An end of a parameter's range that the best trials crowd.
struct CrowdedEdge {
  std::string parameter;
  double end = 0;
  std::string hint;  // Names the parameter, and suggests a wider range.
};

std::vector<CrowdedEdge> FindCrowdedEdges(const Space& space,
                                          std::vector<RankedConfig> trials);

// The same for an experiment that has one objective.
std::vector<CrowdedEdge> FindCrowdedEdges(RecordReader& reader);

// Only their hints.
Strings EdgeHints(RecordReader& reader);

}  // namespace tune::internal

#endif  // TUNE_ANALYSIS_EDGES_H_
