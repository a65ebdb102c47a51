// Runs one trial again, outside its experiment.
#ifndef TUNE_DEBUG_DEBUG_TRIAL_H_
#define TUNE_DEBUG_DEBUG_TRIAL_H_

#include "base/text.h"
#include "os/file.h"
#include "tune/debug.h"

namespace tune::internal {

// The experiment in `dir` as it was last run, as far as a trial needs it. The
// values of `env`, which are not stored, come from `file`, or if that is empty
// from the file that it was run from; that file's folder is also where relative
// paths start. `assignments` are those of --set. Throws InputError.
Experiment RecordedExperiment(const Path& dir, Path file,
                              const Strings& assignments);

// As tune::Debug. `options.trial` is one of the experiment in `dir`, or if that
// is empty, of the experiment's own folder. Throws InputError or NotFoundError.
int DebugTrial(Experiment experiment, Path dir, const DebugOptions& options);

}  // namespace tune::internal

#endif  // TUNE_DEBUG_DEBUG_TRIAL_H_
