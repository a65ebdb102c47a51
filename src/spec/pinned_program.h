#ifndef TUNE_SPEC_PINNED_PROGRAM_H_
#define TUNE_SPEC_PINNED_PROGRAM_H_

#include <optional>

#include "os/file.h"
#include "wire.pb.h"

namespace tune::internal {

// Returns a path under `dir` at which the experiment's plugin or linked program
// stays as it is now, however its file is rebuilt. A plugin is copied. For a
// linked program, which is this one, the kernel keeps the file.
//
// The folders above it mirror those above the original, with links to all else
// in them. So what it looks for by $ORIGIN or beside its own file is found.
//
// Nothing if `dir` cannot hold it, or programs may not run from there.
std::optional<Path> PinProgram(const wire::Experiment& deployment,
                               const Path& dir);

}  // namespace tune::internal

#endif  // TUNE_SPEC_PINNED_PROGRAM_H_
