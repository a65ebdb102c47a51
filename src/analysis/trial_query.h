// Filters and sorts the trials of a record.
#ifndef TUNE_ANALYSIS_TRIAL_QUERY_H_
#define TUNE_ANALYSIS_TRIAL_QUERY_H_

#include <functional>
#include <string>
#include <vector>

#include "base/text.h"
#include "record/reader.h"
#include "tune/analysis.h"

namespace tune::internal {

// A trial's values, under the keys by which people ask for them: a parameter, a
// metric, or a field of `trials`. The prefixes "config/", "last_result/" and
// "trial/" say which of these is meant.
class TrialFields {
 public:
  TrialFields(const Trial& trial, const TrialSummary& summary,
              const Study& study);

  // A value of the result that the trial counts as, or else of its last. Null
  // if neither has it.
  const Json* Reported(const std::string& key) const;

  // Null if the trial has no such value. Throws InputError if the key stands
  // for several values that differ.
  const Json* Find(const std::string& key) const;
  // Every key that Find knows, without its prefix.
  Strings Keys() const;
  // The members "config", "last_result", "trial" and perhaps "best_result".
  const Json& json() const { return json_; }

 private:
  Json json_;
  std::string metric_;
  Json score_;  // What the trial counts as, which need not be in its last
                // report.
};

// Calls `take` for the trials, in the order of `ids`. Freeze the reader first.
void ForEachOf(RecordReader& reader, const std::vector<TrialId>& ids,
               const std::function<void(Trial&&, const TrialFields&)>& take);

// The trials that the query gives, in its order. Throws InputError for a query
// that cannot be used, and if no trial has one of its keys or of `columns`.
std::vector<TrialId> SelectTrials(RecordReader& reader, const TrialQuery& query,
                                  const Strings& columns = {});

// The paths of the configs' values that vary, in the order of the file.
Strings VaryingParameters(RecordReader& reader);

}  // namespace tune::internal

#endif  // TUNE_ANALYSIS_TRIAL_QUERY_H_
