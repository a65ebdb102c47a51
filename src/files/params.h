#ifndef TUNE_FILES_PARAMS_H_
#define TUNE_FILES_PARAMS_H_

#include <string>

#include "os/file.h"
#include "record/reader.h"

namespace tune::internal {

// Makes params.json hold `text` again, if the trial has written over it, and
// sets aside what the trial wrote.
void ReclaimParams(const Path& trial_dir, const std::string& text);

// Makes a started trial's params.json hold its last attempt's config again,
// after a run that did not see the attempt end. Workers do not sync that file,
// so a loss of power can take it. Call these before any attempt starts.
void RestoreParamsFile(RecordReader& reader, TrialId trial, int attempts);
// For all trials.
void RestoreParamsFiles(const Path& experiment);

}  // namespace tune::internal

#endif  // TUNE_FILES_PARAMS_H_
