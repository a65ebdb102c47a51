#ifndef TUNE_SEARCH_PENALTY_H_
#define TUNE_SEARCH_PENALTY_H_

#include "search/history.h"

namespace tune::internal {

// Marks as failed the trials whose loss is a penalty, such as the 1e10 that a
// script reports for a config that it cannot run. They are told by a gap in the
// sorted losses that dwarfs all differences below it. No warp closes such a
// gap, and a smooth model that spans it sees nothing else.
void MarkPenaltiesAsFailed(Observations& observations);

}  // namespace tune::internal

#endif  // TUNE_SEARCH_PENALTY_H_
