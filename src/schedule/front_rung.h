#ifndef TUNE_SCHEDULE_FRONT_RUNG_H_
#define TUNE_SCHEDULE_FRONT_RUNG_H_

#include <cstddef>
#include <map>
#include <utility>

#include "model/pareto.h"

namespace tune::internal {

// A rung for several objectives. A trial is the better the fewer others
// dominate it (Fonseca and Fleming, 1993). Calls cost O(n). A trial that is not
// recorded comes last.
class FrontRung {
 public:
  explicit FrontRung(double reduction_factor) : factor_(reduction_factor) {}

  void Add(Losses losses, TrialId trial);

  // Lower is better; of equals, the earlier trial is.
  std::pair<size_t, TrialId> PositionOf(TrialId trial) const;

  // Whether n / factor trials are strictly better. Never so on the front.
  bool FallsShort(TrialId trial) const;

  // Whether it is among the best floor(n / factor).
  bool IsAmongBest(TrialId trial) const;

 private:
  // A recorded trial, and how many others dominate it.
  struct Entry {
    Losses losses;
    size_t dominators = 0;
  };

  double CountAhead(std::pair<size_t, TrialId> position) const;

  double factor_;
  std::map<TrialId, Entry> entries_;
};

}  // namespace tune::internal

#endif  // TUNE_SCHEDULE_FRONT_RUNG_H_
