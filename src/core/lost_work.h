// Tells the user of work that trials lose, or stand to lose.
#ifndef TUNE_CORE_LOST_WORK_H_
#define TUNE_CORE_LOST_WORK_H_

#include <vector>

#include "core/journal.h"

namespace tune::internal {

// Records the steps that a trial without an open attempt must repeat, if any.
void RecordLostSteps(TrialId trial, Journal& journal);

// Says what Ctrl-C waits for. `awaited` are trials that are training.
Notice NoticeOfWait(const std::vector<TrialId>& awaited,
                    const TrialTable& trials);

// Says what is wrong with a trial's code, and how to mend it.
Notice NoticeOf(const TrialWarning& warning, TrialId trial);

}  // namespace tune::internal

#endif  // TUNE_CORE_LOST_WORK_H_
