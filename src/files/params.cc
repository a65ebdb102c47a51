#include "files/params.h"

#include <string>

#include "files/layout.h"
#include "record/reader.h"

namespace tune::internal {

void RestoreParamsFiles(const Path& experiment) {
  RecordReader reader(experiment);
  reader.ReadTrials([&](TrialSummary&& trial) {
    if (trial.attempts == 0) return;
    const Path file = TrialDir(experiment, trial.id) / "params.json";
    const std::string text =
        Dump(reader.ReadAttempt(trial.id, trial.attempts).config, 2) + '\n';
    if (TryReadFile(file) == text) return;
    MakeDirs(file.parent_path());
    ReplaceFile(file, text);
  });
}

}  // namespace tune::internal
