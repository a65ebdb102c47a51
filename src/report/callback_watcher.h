#ifndef TUNE_REPORT_CALLBACK_WATCHER_H_
#define TUNE_REPORT_CALLBACK_WATCHER_H_

#include <memory>

#include "report/follower.h"
#include "tune/callback.h"

namespace tune::internal {

// Tells a callback of the entries that it follows.
std::unique_ptr<Watcher> WatchFor(std::shared_ptr<Callback> callback,
                                  RecordReader& reader);

}  // namespace tune::internal

#endif  // TUNE_REPORT_CALLBACK_WATCHER_H_
