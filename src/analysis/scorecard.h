// Ranks a record's trials anew, by another metric, mode or scope.
#ifndef TUNE_ANALYSIS_SCORECARD_H_
#define TUNE_ANALYSIS_SCORECARD_H_

#include <optional>
#include <vector>

#include "model/scoring.h"
#include "record/reader.h"

namespace tune::internal {

// What a trial's history adds up to, as in Scoring::Add.
struct Scorecard {
  std::optional<Scored> scored;
  Outcomes latest;
};

// `study` is the experiment's, and `by` has the metric and mode to go by. Reads
// every result of the trial.
Scorecard ReadScorecard(RecordReader& reader, TrialId trial, const Study& study,
                        const Study& by, const Scoring& scoring);

// Makes the summaries of all trials, by id, what they would be had the
// experiment run with `by` and `scoring`.
void Rescore(RecordReader& reader, const Study& by, const Scoring& scoring,
             std::vector<TrialSummary>& trials);

}  // namespace tune::internal

#endif  // TUNE_ANALYSIS_SCORECARD_H_
