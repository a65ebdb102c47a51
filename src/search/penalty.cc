#include "search/penalty.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

namespace tune::internal {
namespace {

// The least loss that is a penalty, or infinity. Takes (loss, trial's position
// from the oldest) pairs, sorted.
double LeastPenalty(const std::vector<std::pair<double, size_t>>& sorted) {
  constexpr size_t kFewestBelow = 4;
  constexpr size_t kEarlyTrials = 8;
  int early_below = 0;
  for (size_t i = 1; i < sorted.size(); ++i) {
    if (sorted[i - 1].second < kEarlyTrials) ++early_below;
    const double spread = sorted[i - 1].first - sorted[0].first;
    // Losses that are equal but for rounding give no scale.
    if (i < kFewestBelow || spread <= 1e-9 * std::abs(sorted[0].first))
      continue;
    const double gap = sorted[i].first - sorted[i - 1].first;
    // A search that has closed in on an optimum leaves a gap too. But the
    // losses above that one vary, and the early trials are all among them.
    const bool flat_above = i + 1 < sorted.size() &&
                            sorted.back().first - sorted[i].first < gap / 100;
    const double ratio = flat_above ? 20 : early_below >= 2 ? 1e3 : 1e7;
    if (gap > ratio * spread) return sorted[i].first;
  }
  return std::numeric_limits<double>::infinity();
}

}  // namespace

void MarkPenaltiesAsFailed(Observations& observations) {
  if (observations.size() == 0) return;
  for (size_t j = 0; j < observations.losses[0].size(); ++j) {
    std::vector<std::pair<double, size_t>> sorted;
    for (size_t i = 0; i < observations.size(); ++i) {
      if (!observations.failed[i])
        sorted.emplace_back(observations.losses[i][j], i);
    }
    std::ranges::sort(sorted);
    const double least = LeastPenalty(sorted);
    for (const auto& [loss, i] : sorted) observations.failed[i] = loss >= least;
  }
}

}  // namespace tune::internal
