#ifndef TUNE_FILES_TRIAL_LOG_H_
#define TUNE_FILES_TRIAL_LOG_H_

#include <string_view>

#include "os/file.h"

namespace tune::internal {

inline constexpr int64_t kLogLimit = 32 << 20;

// Appends to a trial's log. A full one becomes NAME.1, in place of the one
// before, so a trial keeps at most twice the limit.
void AppendToLog(const Path& log, std::string_view text,
                 int64_t limit = kLogLimit);

}  // namespace tune::internal

#endif  // TUNE_FILES_TRIAL_LOG_H_
