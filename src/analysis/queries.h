// The questions that Analysis and the commands ask of a record.
#ifndef TUNE_ANALYSIS_QUERIES_H_
#define TUNE_ANALYSIS_QUERIES_H_

#include <functional>

#include "analysis/result_rows.h"
#include "record/reader.h"
#include "tune/analysis.h"

namespace tune::internal {

// Without a live head, nothing is running, whatever the record last said.
Trial DescribeTrial(RecordReader& reader, ResultRows& rows,
                    const TrialSummary& summary, bool head_lives);
void ForEachTrial(RecordReader& reader,
                  const std::function<void(Trial&&)>& take);

// Whether a head is running the experiment.
bool IsLive(RecordReader& reader);

// Throws NotFoundError unless the trial exists.
void RequireTrial(RecordReader& reader, TrialId trial);
// As in result.json, in trial and then sequence order.
void ForEachRow(RecordReader& reader, std::optional<TrialId> trial,
                const std::function<void(Json&&)>& take);

// What `tunectl status --format json` prints.
Json ReadStatus(RecordReader& reader);

Json ToJson(const Trial& trial);
Json ToJson(const Best& best);

}  // namespace tune::internal

#endif  // TUNE_ANALYSIS_QUERIES_H_
