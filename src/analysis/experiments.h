// The experiments in a folder.
#ifndef TUNE_ANALYSIS_EXPERIMENTS_H_
#define TUNE_ANALYSIS_EXPERIMENTS_H_

#include <vector>

#include "json/json.h"
#include "os/file.h"
#include "tune/analysis.h"

namespace tune::internal {

// As tune::ListExperiments. Throws InputError if there is no such folder.
std::vector<ExperimentSummary> SummariseExperiments(const Path& storage);

}  // namespace tune::internal

#endif  // TUNE_ANALYSIS_EXPERIMENTS_H_
