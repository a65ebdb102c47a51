#ifndef TUNE_SCHEDULE_RUNG_H_
#define TUNE_SCHEDULE_RUNG_H_

#include <cstddef>
#include <set>
#include <utility>

#include "tune/types.h"

namespace tune::internal {

// The scores recorded at one rung, with a running quantile: adding one costs
// O(log n). Higher is better, and no score is NaN.
class Rung {
 public:
  explicit Rung(double reduction_factor) : factor_(reduction_factor) {}
  Rung(const Rung&) = delete;
  Rung& operator=(const Rung&) = delete;

  void Add(double score, TrialId trial);

  // Whether `score` is strictly below the 1 - 1/factor quantile, which is
  // interpolated linearly. False at an empty rung.
  bool FallsShort(double score) const;

  // Whether a recorded trial is among the best floor(n / factor).
  bool IsAmongBest(double score, TrialId trial) const;

 private:
  // Worst first; of equals, the earlier trial is the better.
  using Scores = std::set<std::pair<double, TrialId>>;

  // Stays at a given rank as scores come in.
  struct Cursor {
    Scores::const_iterator at;
    size_t rank = 0;
  };

  double QuantileRank() const;
  size_t BestCount() const;
  void Move(Cursor& cursor, Scores::const_iterator added, size_t rank) const;

  double factor_;
  Scores scores_;
  Cursor quantile_;
  Cursor best_of_rest_;
};

}  // namespace tune::internal

#endif  // TUNE_SCHEDULE_RUNG_H_
