// The column `standing` of the table `trials`: what outcome constraints and
// repeats add to a trial's summary. It is JSON, or empty without them.
#ifndef TUNE_RECORD_STANDING_H_
#define TUNE_RECORD_STANDING_H_

#include <string>

#include "json/json.h"
#include "model/types.h"

namespace tune::internal {

std::string EncodeStanding(const TrialSummary& trial);

void DecodeStanding(const Json& standing, TrialSummary& trial);

}  // namespace tune::internal

#endif  // TUNE_RECORD_STANDING_H_
