// The files in a trial's folder that are views of the record. A trial may write
// files of the same names.
#ifndef TUNE_FILES_VIEWS_H_
#define TUNE_FILES_VIEWS_H_

#include <cstdint>
#include <string_view>

#include "os/file.h"

namespace tune::internal {

// Whether the file has this size. With 0, whether it is not there at all.
bool HasSize(const Path& file, int64_t size);

// Appends all of `bytes` or, if it throws, none. False, with nothing written,
// unless the file has `size` as HasSize takes it: somebody else has then
// written to it.
bool AppendAt(const Path& file, int64_t size, std::string_view bytes);

// Whether a result.json, progress.csv or error.txt holds something that tunectl
// did not write. It goes by the content, so it needs no memory of earlier runs.
// False for a file of any other name.
bool HoldsTrialsData(const Path& view);

// Sets aside what such a file holds of the trial's, so that it may be replaced.
void RescueTrialsData(const Path& view);

}  // namespace tune::internal

#endif  // TUNE_FILES_VIEWS_H_
