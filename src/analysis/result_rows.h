#ifndef TUNE_ANALYSIS_RESULT_ROWS_H_
#define TUNE_ANALYSIS_RESULT_ROWS_H_

#include <map>
#include <optional>
#include <string>

#include "model/result.h"
#include "record/reader.h"

namespace tune::internal {

// Gives results the form that users see, as in result.json: the trial's metrics
// and the fields that every result has.
class ResultRows {
 public:
  explicit ResultRows(RecordReader& reader) : reader_(reader) {}

  Json Row(const Result& result);
  // The row that a trial counts as under "scope": "all"; otherwise null.
  Json BestRow(const TrialSummary& trial);
  const AttemptRow& AttemptOf(const Result& result);

 private:
  RecordReader& reader_;
  std::map<std::pair<TrialId, int>, AttemptRow> attempts_;
  std::optional<bool> counts_best_;  // Read when it is first needed.
  int64_t dated_second_ = -1;
  std::string date_;
};

// Local time, such as "2026-03-01_14-05-09".
std::string FormatDate(double timestamp);

}  // namespace tune::internal

#endif  // TUNE_ANALYSIS_RESULT_ROWS_H_
