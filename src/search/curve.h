// Learning curves, and what they say about trials that were cut short.
#ifndef TUNE_SEARCH_CURVE_H_
#define TUNE_SEARCH_CURVE_H_

#include <cstdint>
#include <utility>
#include <vector>

namespace tune::internal {

// A trial's loss by step. It keeps the last point, and earlier ones at steps
// that grow geometrically, so its size is logarithmic in the trial's length.
class Curve {
 public:
  // Replaces what was known from `step` on.
  void Add(int64_t step, double loss);

  bool empty() const { return points_.empty(); }
  int64_t last_step() const { return points_.back().first; }
  double last_loss() const { return points_.back().second; }

  // Interpolated; the nearest end's loss outside the curve.
  double At(int64_t step) const;

 private:
  std::vector<std::pair<int64_t, double>> points_;
};

// A learning curve, and whether the scheduler ended it early.
struct TrialCurve {
  const Curve* curve = nullptr;  // Not empty.
  bool cut_short = false;
};

// The loss at which each run ended, or would have. A run that was cut short is
// ranked among those that went further, by their losses at its last step, and
// gets the final loss that has the same rank among theirs.
std::vector<double> FinalLosses(const std::vector<TrialCurve>& runs);

}  // namespace tune::internal

#endif  // TUNE_SEARCH_CURVE_H_
