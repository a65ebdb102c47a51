#ifndef TUNE_MODEL_ALLOCATIONS_H_
#define TUNE_MODEL_ALLOCATIONS_H_

#include <cstdint>

#include "placement/group.h"
#include "tune/types.h"

namespace tune::internal {

// What the nodes have and an experiment's trials hold, as of now.
class Allocations {
 public:
  virtual ~Allocations() = default;

  // The resources of all nodes together.
  virtual const Bundle& Cluster() const = 0;
  // Whether the nodes would hold `group` if nothing else ran.
  virtual bool CouldHold(const PlacementGroup& group) const = 0;

  // What a trial asks for unless it is resized. These two throw InputError if
  // its config gives a bad amount.
  virtual PlacementGroup BaseOf(TrialId trial) const = 0;
  // What it holds, or will when it next starts.
  virtual PlacementGroup GroupOf(TrialId trial) const = 0;

  // How many trials that are not yet created would start if there were room.
  virtual int64_t UncreatedTrials() const = 0;
};

}  // namespace tune::internal

#endif  // TUNE_MODEL_ALLOCATIONS_H_
