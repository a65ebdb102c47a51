#ifndef TUNE_HEAD_ADD_TRIAL_H_
#define TUNE_HEAD_ADD_TRIAL_H_

#include "base/text.h"
#include "json/json.h"
#include "os/file.h"

namespace tune::internal {

struct QueuedTrial {
  Strings warnings;  // For each range or constraint that its values break.
  bool awaits_next_run = false;
};

// `tunectl add`: queues a trial with these values, and tells the head if one is
// running. Works on any host. Throws InputError, and then has queued nothing.
QueuedTrial AddTrial(const Path& dir, const Json& values);

}  // namespace tune::internal

#endif  // TUNE_HEAD_ADD_TRIAL_H_
