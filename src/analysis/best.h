// Finds the best result of a record, or its Pareto front.
#ifndef TUNE_ANALYSIS_BEST_H_
#define TUNE_ANALYSIS_BEST_H_

#include <vector>

#include "record/reader.h"
#include "tune/analysis.h"

namespace tune::internal {

// Throws InputError for a ranking that cannot be used, and NotFoundError if no
// result is valid.
Best FindBest(RecordReader& reader, const Ranking& ranking);

// As Analysis::FindFront; throws as FindBest does.
std::vector<Best> FindFront(RecordReader& reader, Ranking::Scope scope,
                            bool any_trial = false);

}  // namespace tune::internal

#endif  // TUNE_ANALYSIS_BEST_H_
