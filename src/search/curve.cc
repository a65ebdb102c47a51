#include "search/curve.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

namespace tune::internal {
namespace {

// Takes the nth of `from` to the nth of `to`; both are sorted and not empty.
double MapQuantile(const std::vector<double>& from,
                   const std::vector<double>& to, double value) {
  const size_t above = std::ranges::upper_bound(from, value) - from.begin();
  if (above == from.size()) return to.back() + (value - from.back());
  // Losses that are still falling differ more than final ones, so a lead keeps
  // only a part of its size: enough to rank by.
  constexpr double kLeadKept = 0.1;
  if (above == 0) return to.front() - kLeadKept * (from.front() - value);
  return std::lerp(to[above - 1], to[above],
                   (value - from[above - 1]) / (from[above] - from[above - 1]));
}

}  // namespace

void Curve::Add(int64_t step, double loss) {
  constexpr double kGrowth = 1.15;
  while (!empty() && last_step() >= step) points_.pop_back();
  if (points_.size() >= 2 &&
      last_step() < kGrowth * points_[points_.size() - 2].first) {
    points_.pop_back();
  }
  points_.emplace_back(step, loss);
}

double Curve::At(int64_t step) const {
  const auto after = std::ranges::lower_bound(
      points_, step, {}, &std::pair<int64_t, double>::first);
  if (after == points_.end()) return last_loss();
  if (after == points_.begin() || after->first == step) return after->second;
  const auto before = after - 1;
  return std::lerp(
      before->second, after->second,
      1.0 * (step - before->first) / (after->first - before->first));
}

std::vector<double> FinalLosses(const std::vector<TrialCurve>& runs) {
  std::vector<double> finals;
  std::vector<size_t> known;
  std::map<int64_t, std::vector<size_t>, std::greater<>> cut_at;
  for (size_t i = 0; i < runs.size(); ++i) {
    finals.push_back(runs[i].curve->last_loss());
    if (!std::isfinite(finals[i])) continue;
    (runs[i].cut_short ? cut_at[runs[i].curve->last_step()] : known)
        .push_back(i);
  }
  for (const auto& [step, cut] : cut_at) {
    std::vector<double> then;
    std::vector<double> at_end;
    for (const size_t peer : known) {
      const double loss = runs[peer].curve->At(step);
      if (!std::isfinite(loss)) continue;
      then.push_back(loss);
      at_end.push_back(finals[peer]);
    }
    std::ranges::sort(then);
    std::ranges::sort(at_end);
    for (const size_t i : cut) {
      if (!then.empty()) finals[i] = MapQuantile(then, at_end, finals[i]);
      known.push_back(i);
    }
  }
  return finals;
}

}  // namespace tune::internal
