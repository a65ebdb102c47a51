// What a trial writes under one of tunectl's names is never deleted or written
// over. It moves to a folder of its own, inside the trial's.
#ifndef TUNE_FILES_SET_ASIDE_H_
#define TUNE_FILES_SET_ASIDE_H_

#include "os/file.h"

namespace tune::internal {

Path SetAsideDir(const Path& trial_dir);

// Moves a file or a folder to set_aside/NAME, or to NAME.1 and so on if that is
// taken. `name` is relative. Does nothing if `item` is gone. Thread-safe.
void SetAside(const Path& item, const Path& trial_dir, const Path& name);
// The same for an item of the trial's folder itself, under its own name.
void SetAside(const Path& item);

}  // namespace tune::internal

#endif  // TUNE_FILES_SET_ASIDE_H_
