#include "gp/acquisition.h"

#include <cmath>
#include <numbers>

namespace tune::internal {

double LogExpectedImprovement(double mean, double sd, double best) {
  const double z = (best - mean) / sd;
  const double log_density = -(z * z + std::log(2 * std::numbers::pi)) / 2;
  if (z > -25) {
    const double below = std::erfc(-z / std::numbers::sqrt2) / 2;
    return std::log(sd * (z * below + std::exp(log_density)));
  }
  // The asymptotic series of Mills' ratio.
  const double t = 1 / (z * z);
  return log_density + std::log(sd * t * (1 - 3 * t * (1 - 5 * t)));
}

}  // namespace tune::internal
