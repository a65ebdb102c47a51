// The parts of the page's data. Each function adds the members that
// page/data.js describes, and notes in "thinned" what it has cut short.
#ifndef TUNE_DASHBOARD_PARTS_H_
#define TUNE_DASHBOARD_PARTS_H_

#include <vector>

#include "dashboard/ranked_record.h"
#include "json/json.h"

namespace tune::internal {

// "rows", "parameters" and "metrics". Returns the trials that got a row.
std::vector<TrialId> AddRows(const RankedRecord& record, Json& data);

// "curves", for as many of `trials` as fit.
void AddCurves(const RankedRecord& record, const std::vector<TrialId>& trials,
               Json& data);

// "exploits" and "ancestry", if trials have copied each other.
void AddFamily(const RankedRecord& record, Json& data);

// "amendments".
void AddAmendments(const RankedRecord& record, Json& data);

// "progress", and "spent" in each row and amendment. It comes after the others.
void AddProgress(const RankedRecord& record, Json& data);

// [{key, values}] for each key on which the settings disagree, with a value for
// each as JSON text, or null where it lacks the key.
Json SettingsDifferences(const std::vector<Json>& settings);

}  // namespace tune::internal

#endif  // TUNE_DASHBOARD_PARTS_H_
