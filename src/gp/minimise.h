// Our own, as the libraries are slower at the same quality of search: a
// suggestion of `gp` takes 5 to 20% longer with libLBFGS, which also has no
// bounds, and 10 to 15% longer with NLopt's L-BFGS. Our callers need only a
// rough minimum, and here a step that promises little is never evaluated.
#ifndef TUNE_GP_MINIMISE_H_
#define TUNE_GP_MINIMISE_H_

#include <functional>

#include "gp/kernel.h"

namespace tune::internal {

// Returns the value at `x` and sets `gradient`. A value that is not finite
// rules `x` out.
using Differentiable = std::function<double(const Vector& x, Vector& gradient)>;

// The box to search, and when to stop.
struct MinimiseOptions {
  Vector low;
  Vector high;
  double longest_step = 1;  // In any one coordinate.
  double tolerance = 1e-6;  // A step that promises less than this is not tried.
  int max_steps = 100;
};

// A local minimum within a box, by BFGS on the coordinates that no bound holds.
// Never worse than `start`, which must lie in the box.
Vector Minimise(const Differentiable& function, Vector start,
                const MinimiseOptions& options);

}  // namespace tune::internal

#endif  // TUNE_GP_MINIMISE_H_
