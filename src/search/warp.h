#ifndef TUNE_SEARCH_WARP_H_
#define TUNE_SEARCH_WARP_H_

#include "gp/kernel.h"

namespace tune::internal {

// Losses on the scale to which a model is fitted.
struct Warped {
  Vector values;  // Standardised, and in the order of the losses.
  // The sum of the logarithms of the warp's slopes, up to a term that is the
  // same for every strength. Added to a log likelihood, it makes warps
  // comparable.
  double log_jacobian = 0;
};

// Compresses high losses: a few diverged runs would otherwise flatten all
// differences among the good ones. At strength 1 it is logarithmic beyond the
// best quarter, and at 0 nearly linear. The losses are finite; their scale and
// offset make no difference.
Warped Warp(const Vector& losses, double strength);

}  // namespace tune::internal

#endif  // TUNE_SEARCH_WARP_H_
