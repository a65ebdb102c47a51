// What many tests of the core and the schedulers say.
#ifndef TUNE_SIMULATOR_LIB_SHORTHAND_H_
#define TUNE_SIMULATOR_LIB_SHORTHAND_H_

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "simulator/lib/simulation.h"

namespace tune::internal::sim {

using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

inline void ScoreIsIteration(Step& step) {
  step.metrics["score"] = step.iteration;
}
inline void ScoreIsTrial(Step& step) { step.metrics["score"] = step.trial; }

// One experiment on one node.
class Simulated : public testing::Test, protected Simulation {
 protected:
  using Simulation::Run;

  Experiment& Given(int cpus, int64_t trials, int64_t steps,
                    Trainable trainable) {
    AddNode({{"cpu", cpus}});
    return Add(MakeExperiment(trials, steps, std::move(trainable)));
  }

  // A member of each trial's state.
  template <typename T>
  std::vector<T> OfEachTrial(T TrialState::*member) {
    std::vector<T> values;
    values.reserve(trials().size());
    for (TrialId id = 0; id < trials().size(); ++id)
      values.push_back(trials()[id].*member);
    return values;
  }
  std::vector<int64_t> Iterations() {
    return OfEachTrial(&TrialState::iteration);
  }
  int64_t Terminated() { return trials().Count(TrialStatus::kTerminated); }

  Strings Notices() const {
    Strings texts;
    for (const Notice& notice : Entries<Notice>()) texts.push_back(notice.text);
    return texts;
  }
};

}  // namespace tune::internal::sim

#endif  // TUNE_SIMULATOR_LIB_SHORTHAND_H_
