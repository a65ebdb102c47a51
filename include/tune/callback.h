// Callbacks watch an experiment as it runs.
#ifndef TUNE_CALLBACK_H_
#define TUNE_CALLBACK_H_

#include <filesystem>
#include <string>

#include "tune/trial.h"

namespace tune {

// Each callback has a thread of its own, and is told what has been committed to
// the record, in order. A slow one falls behind and holds no trial back; Run
// returns once all have caught up. One that throws is reported and dropped.
class Callback {
 public:
  virtual ~Callback() = default;

  // At the start of every run, resumed ones too. `dir` is the experiment's.
  virtual void OnExperimentStart(const std::filesystem::path& /*dir*/) {}
  // At the start of every attempt.
  virtual void OnTrialStart(TrialId /*trial*/, const Config& /*config*/) {}
  // `result` is as in result.json. A step that is repeated after a crash comes
  // again, with the same `sequence`.
  virtual void OnResult(TrialId /*trial*/, const Metrics& /*result*/) {}
  // Retention may have removed the folder by now.
  virtual void OnCheckpoint(TrialId /*trial*/,
                            const std::filesystem::path& /*dir*/) {}
  virtual void OnTrialEnd(const Trial& /*trial*/) {}
  // After turns of the head's loop: several times a second while it is alive.
  virtual void OnProgress(const Progress& /*progress*/) {}
  virtual void OnExperimentEnd(const Progress& /*progress*/) {}
};

}  // namespace tune

#endif  // TUNE_CALLBACK_H_
