// When an experiment ends early, and which ended trials go on again.
#ifndef TUNE_CORE_REOPEN_H_
#define TUNE_CORE_REOPEN_H_

#include <optional>
#include <string>

#include "core/journal.h"

namespace tune::internal {

// Why an experiment ends before it has run out of trials.
struct Ending {
  Outcome outcome = Outcome::kFinished;
  std::string reason;
  // What ends the unfinished trials. Without it they wait for the next run.
  std::optional<EndCause> cause = std::nullopt;
};

// The rule that ends the experiment now, if one does. `failed_in_doubt` of the
// failed trials do not count.
std::optional<Ending> EndingByRules(const Rules& rules,
                                    const TrialTable& trials, double elapsed_s,
                                    int64_t failed_in_doubt = 0);

// Queues a failed trial again.
void RetryFailedTrial(TrialReopened reopened, Journal& journal);

// Reopens the trials that were ended by a limit which no longer holds, and
// lists those that cannot go on because they did not save there.
void ReopenTrials(const Rules& rules, double elapsed_s, bool retry_failed,
                  Journal& journal);

// Takes back a replaced scheduler's pauses, those that wait for a checkpoint
// included, of all trials that have not ended for good.
void LiftPauses(Journal& journal);

}  // namespace tune::internal

#endif  // TUNE_CORE_REOPEN_H_
