// What trials have printed.
#ifndef TUNE_ANALYSIS_LOGS_H_
#define TUNE_ANALYSIS_LOGS_H_

#include <functional>
#include <string_view>

#include "model/types.h"
#include "os/file.h"

namespace tune::internal {

// Takes a piece of a trial's output, and the log that it is from.
using LogReader = std::function<void(const Path& log, std::string_view text)>;

// Passes on what a trial has printed: its standard output and then its
// standard error, each by rank. If `follows` is given, it then passes on new
// output as it comes, until the trial or the run has ended or `follows` says
// no. Throws NotFoundError if the trial does not exist, and no run may yet
// create it for a follower.
void ReadLogs(const Path& experiment, TrialId trial, const LogReader& take,
              const std::function<bool()>& follows = nullptr);

}  // namespace tune::internal

#endif  // TUNE_ANALYSIS_LOGS_H_
