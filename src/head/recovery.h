#ifndef TUNE_HEAD_RECOVERY_H_
#define TUNE_HEAD_RECOVERY_H_

#include "head/job_order.h"

namespace tune::internal {

// Fetches what an experiment's folder lacks and its store has: on an empty
// disk, all of it. True if the record came from the store, so that the settings
// must be checked again. Throws Error if the store cannot say what it has.
bool RecoverFromStore(const JobOrder& order, bool quiet);

}  // namespace tune::internal

#endif  // TUNE_HEAD_RECOVERY_H_
