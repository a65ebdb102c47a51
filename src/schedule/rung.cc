#include "schedule/rung.h"

#include <cmath>
#include <iterator>

namespace tune::internal {

double Rung::QuantileRank() const {
  // In this order the product is exact wherever the rank is whole.
  return static_cast<double>(scores_.size() - 1) * (factor_ - 1) / factor_;
}

size_t Rung::BestCount() const {
  return static_cast<size_t>(static_cast<double>(scores_.size()) / factor_);
}

void Rung::Move(Cursor& cursor, Scores::const_iterator added,
                size_t rank) const {
  if (scores_.size() == 1) cursor.at = added;
  if (*added < *cursor.at) ++cursor.rank;
  std::advance(cursor.at, static_cast<ptrdiff_t>(rank) -
                              static_cast<ptrdiff_t>(cursor.rank));
  cursor.rank = rank;
}

void Rung::Add(double score, TrialId trial) {
  const auto [added, is_new] = scores_.emplace(score, -trial);
  if (!is_new) return;
  Move(quantile_, added, static_cast<size_t>(QuantileRank()));
  Move(best_of_rest_, added, scores_.size() - BestCount() - 1);
}

bool Rung::FallsShort(double score) const {
  if (scores_.empty()) return false;
  const double fraction = QuantileRank() - static_cast<double>(quantile_.rank);
  const double low = quantile_.at->first;
  if (fraction == 0) return score < low;
  const double high = std::next(quantile_.at)->first;
  // The cutoff lies strictly between two different scores, infinite or not.
  if (score >= high) return false;
  if (score <= low) return true;
  if (std::isinf(low) || std::isinf(high)) return !std::isinf(low);
  return score < low + (high - low) * fraction;
}

bool Rung::IsAmongBest(double score, TrialId trial) const {
  return !scores_.empty() && std::pair(score, -trial) > *best_of_rest_.at;
}

}  // namespace tune::internal
