#ifndef TUNE_HEAD_STEERING_H_
#define TUNE_HEAD_STEERING_H_

#include <set>
#include <string>

#include "core/experiment_run.h"
#include "head/search_runner.h"
#include "spec/checked_experiment.h"
#include "steering.pb.h"

namespace tune::internal {

// Checks what `tunectl add`, `set`, `pause` and `resume` ask of one experiment,
// and passes it to the core. Owned by the Driver, as are the constructor's
// arguments. For the head's thread.
class Steering {
 public:
  Steering(const CheckedExperiment& experiment, ExperimentRun& run,
           const SearchRunner& search)
      : experiment_(experiment), run_(run), search_(search) {}

  // For each entry that is safely in the record, replayed ones too.
  void OnRecorded(const Entry& entry);
  // Says so if the last run had settings that this one does not inherit.
  void TellOfLapsedSettings();

  // Passes on the additions that have come into the folder since the last call.
  void TakeAdditions();
  // Has the trial recorded, with a warning for whatever in its config the space
  // would not give. An `error` fails it.
  void OnAddedTrial(const TrialCreated& created, const std::string& error);

  // Looks for additions now and then, as those from other hosts come unasked.
  void Tick(double seconds);

  // Returns what to tell the user, or throws InputError and changes nothing.
  std::string Serve(const wire::SteerRequest& request);

 private:
  std::string Set(const std::string& settings_json);

  const CheckedExperiment& experiment_;
  ExperimentRun& run_;
  const SearchRunner& search_;
  std::set<std::string> taken_;       // Of additions, by id.
  Json set_in_run_ = Json::object();  // Since the last RunStarted.
  double since_look_s_ = 0;
};

}  // namespace tune::internal

#endif  // TUNE_HEAD_STEERING_H_
