// The trials that `tunectl add` has asked for wait as files in the experiment's
// folder `added`, so that no head need be running. A head deletes each once the
// record has its trial, which names it: so none is lost, and none runs twice.
#ifndef TUNE_FILES_ADDITIONS_H_
#define TUNE_FILES_ADDITIONS_H_

#include <string>

#include "base/text.h"
#include "model/entry.h"
#include "os/file.h"

namespace tune::internal {

Path AdditionPath(const Path& experiment, const std::string& id);

// Synced before it returns. Any number of processes may call it at once.
void QueueAddition(const Path& experiment, const Addition& addition);

// The ids of those that wait, in order.
Strings ListAdditions(const Path& experiment);

// Throws Error if its file is gone or damaged.
Addition ReadAddition(const Path& experiment, const std::string& id);

}  // namespace tune::internal

#endif  // TUNE_FILES_ADDITIONS_H_
