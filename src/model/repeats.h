// The statistics of a config that is run several times.
#ifndef TUNE_MODEL_REPEATS_H_
#define TUNE_MODEL_REPEATS_H_

#include <cstdint>
#include <optional>
#include <span>

#include "model/types.h"

namespace tune::internal {

// Whether a trial that ended so has had its full training.
bool HasFinished(std::optional<EndCause> end);

// Of the trials of one config, oldest first. `planned` is `repeats.min`.
Pooled Pool(std::span<const TrialSummary> repeats, int planned);

// Nothing for fewer than two finished repeats.
std::optional<double> StandardErrorOf(const Pooled& pooled);

// The variance between the repeats of one config, as several configs show it.
struct Noise {
  // A config's repeats have been seen to differ by little or much, once there
  // are this many degrees of freedom.
  static constexpr int64_t kWellKnown = 20;

  void Add(const Pooled& pooled);
  // How far apart the means of so many repeats may fall by chance, 95 times in
  // 100. Needs a degree of freedom.
  double ChanceGap(int64_t count, int64_t other_count) const;

  double squares = 0;
  int64_t degrees = 0;  // Of freedom.
};

// Whether two means differ by more than chance would have them, 95 times in
// 100. That is Welch's test, or if either has one repeat, a test by `noise`.
bool CanTellApart(const Pooled& a, const Pooled& b, const Noise& noise);

}  // namespace tune::internal

#endif  // TUNE_MODEL_REPEATS_H_
