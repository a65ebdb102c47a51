// What `best` and `status` say of a winner, besides which trial it is.
#ifndef TUNE_TOOLS_TUNECTL_CAVEATS_H_
#define TUNE_TOOLS_TUNECTL_CAVEATS_H_

#include <string>
#include <vector>

#include "base/text.h"
#include "json/json.h"
#include "tune/analysis.h"

namespace tune::internal {

// Warns if `best` wins only for want of a proper winner. `what` is such as
// "this is only", which "the nearest" or "the best of those" completes.
void WarnOfMakeshiftWinner(const Best& best, const std::string& what);

// Rows of a label and a value, for the outcome constraints and the repeats.
std::vector<Strings> EvidenceRows(const Best& best);

// A table of the configs that cannot be told from the winner; no lines if there
// are none.
Strings DescribeRivals(const Best& best);

// The object `best` of the status, in words.
std::string DescribeLeader(const Json& best);

}  // namespace tune::internal

#endif  // TUNE_TOOLS_TUNECTL_CAVEATS_H_
