// The training code that a test gives to the simulator.
#ifndef TUNE_SIMULATOR_LIB_TRAINABLE_H_
#define TUNE_SIMULATOR_LIB_TRAINABLE_H_

#include <functional>
#include <vector>

#include "model/messages.h"

namespace tune::internal::sim {

// One step of a trial. In a group, each rank makes the step for itself.
struct Step {
  const Config& config;
  TrialId trial;
  int attempt;
  int rank;
  int64_t iteration;  // The one being made, from 1.
  const Reservation& group;
  std::vector<double>& weights;  // Empty at first.
  int repeat = 0;

  // For the trainable to set.
  Metrics metrics = Metrics::object();
  double seconds = 1;
  SaveOffer offer = SaveOffer::kOnRequest;
  bool crashes = false;  // Throws "it crashed" in place of a report.
  bool returns = false;  // Ends the trial in place of a report.

  double Number(const char* key) const { return config.at(key).get<double>(); }
};

using Trainable = std::function<void(Step&)>;

}  // namespace tune::internal::sim

#endif  // TUNE_SIMULATOR_LIB_TRAINABLE_H_
