#include "search/warp.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "gp/process.h"

namespace tune::internal {

Warped Warp(const Vector& losses, double strength) {
  Eigen::ArrayXd excess = losses.array() - losses.minCoeff();
  if (excess.maxCoeff() == 0) return {excess};
  excess /= excess.maxCoeff();
  std::vector<double> sorted(excess.begin(), excess.end());
  std::erase(sorted, 0.0);
  std::ranges::sort(sorted);
  const double quartile = std::max(sorted[sorted.size() / 4], 1e-100);
  const double knee = std::pow(quartile, strength) * std::pow(4, 1 - strength);
  const Eigen::ArrayXd logs = (excess + knee).log();
  const double log_sd = std::log((logs - logs.mean()).square().mean()) / 2;
  return {Standardise(logs), -logs.sum() - log_sd * logs.size()};
}

}  // namespace tune::internal
