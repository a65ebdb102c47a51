#ifndef TUNE_DEBUG_FOREGROUND_TRIAL_H_
#define TUNE_DEBUG_FOREGROUND_TRIAL_H_

#include "model/messages.h"
#include "spec/checked_experiment.h"

namespace tune::internal {

// Runs one attempt on this process's terminal, in the folder of `checked`, and
// stands in for its head: it prints each report, and lets the trial go on until
// it ends or meets `stop`. `start` lacks only its resources. Of a group, rank 0
// gets the standard input and `under`. Returns the trial's exit status.
int RunInForeground(const CheckedExperiment& checked, TrialId trial,
                    Start start, PlacementGroup request, const Strings& under);

}  // namespace tune::internal

#endif  // TUNE_DEBUG_FOREGROUND_TRIAL_H_
