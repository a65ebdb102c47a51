// Stoppers end trials, or the experiment, by a rule of the user's.
#ifndef TUNE_STOPPER_H_
#define TUNE_STOPPER_H_

#include <functional>
#include <memory>

#include "tune/fact.h"

namespace tune {

// Called on the head's thread. Every trial waits for it at every result.
class Stopper {
 public:
  enum class Verdict { kContinue, kStopTrial, kStopExperiment };

  virtual ~Stopper() = default;

  virtual void Observe(const Fact& /*fact*/) {}

  // `result` has been observed.
  virtual Verdict Decide(const Result& result) const = 0;
};

using StopperFactory = std::function<std::unique_ptr<Stopper>()>;

}  // namespace tune

#endif  // TUNE_STOPPER_H_
