// Where things are in an experiment's folder.
#ifndef TUNE_FILES_LAYOUT_H_
#define TUNE_FILES_LAYOUT_H_

#include <optional>
#include <string>

#include "model/types.h"
#include "os/file.h"

namespace tune::internal {

// Such as "00012".
std::string TrialNumber(TrialId trial);
Path TrialDir(const Path& experiment, TrialId trial);
Path CheckpointDir(const Path& experiment, CheckpointId id);
// The index in a name such as "checkpoint_000003".
std::optional<int64_t> CheckpointIndex(const std::string& name);
// What a run needs only while it lives.
Path WorkDir(const Path& experiment);

// The name of a trial's TensorBoard file ends so.
inline constexpr std::string_view kEventsSuffix = ".tunectl";
// Whether this name in a trial's folder is the trial's own, and not tunectl's.
bool IsTrialsOwn(const std::string& name);

}  // namespace tune::internal

#endif  // TUNE_FILES_LAYOUT_H_
