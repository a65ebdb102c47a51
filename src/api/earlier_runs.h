#ifndef TUNE_API_EARLIER_RUNS_H_
#define TUNE_API_EARLIER_RUNS_H_

#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "model/types.h"
#include "record/reader.h"

namespace tune::internal {

// The runs that earlier Trainers left in a record, and what they mean for a
// program that is run again.
//
// A finished run that is asked for again trains again, and saves other
// checkpoints. So if the last run is unfinished and started from such a
// checkpoint, the finished runs that led up to it stand in for their repeats.
class EarlierRuns {
 public:
  struct Match {
    std::optional<TrialId> finished;  // The run that stands in for this one.
    std::string warning;              // Empty if there is none.
  };

  EarlierRuns() = default;
  explicit EarlierRuns(RecordReader& reader);

  // Call once for each run that begins. No earlier run matches twice.
  Match Ask(const Config& config, const TrainerTask& task);

  // One for each unfinished run that has saved, and that nobody asked for.
  Strings WarnOfUnasked() const;

 private:
  struct PastRun {
    TrialId trial = 0;
    TrialId start = 0;  // The trial that started its trainer's workers.
    ConfigPtr config;
    TrainerTask task;
    Strings checkpoints = {};  // The digests of those that are kept.
  };

  std::vector<PastRun> unfinished_;  // Oldest first, as is the next.
  std::vector<PastRun> stand_ins_;
  TrialId last_ = 0;  // The newest run.
};

}  // namespace tune::internal

#endif  // TUNE_API_EARLIER_RUNS_H_
