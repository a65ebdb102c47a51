#include "search/tpe.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

namespace tune::internal {
namespace {

// A mixture of the space's own distribution and a kernel at each centre. Where
// a centre is inactive, its kernel is the space's distribution too.
class ParzenEstimator {
 public:
  // The space's own distribution has the weight 1.
  ParzenEstimator(const std::vector<Axis>& axes,
                  std::vector<const Point*> centres,
                  std::vector<double> weights,
                  const std::vector<double>& widths)
      : axes_(axes),
        centres_(std::move(centres)),
        weights_(std::move(weights)),
        widths_(widths),
        log_scales_(axes.size()) {
    for (size_t i = 0; i < axes.size(); ++i) {
      if (axes[i].categorical) continue;
      for (const Point* centre : centres_) {
        log_scales_[i].push_back(-std::log(Mass((*centre)[i], widths[i])));
      }
    }
  }

  // Its coordinates are not yet snapped, and some may be missing.
  Point Draw(Random& random) const {
    double pick =
        random.Unit() * std::accumulate(weights_.begin(), weights_.end(), 1.0);
    size_t index = 0;
    while (index < weights_.size() && (pick -= weights_[index]) >= 0) ++index;
    if (index == centres_.size()) return Point(axes_.size(), kInactive);
    Point point = *centres_[index];
    for (size_t i = 0; i < point.size(); ++i) {
      if (!IsActive(point[i])) continue;
      if (axes_[i].categorical) {
        if (random.Unit() < widths_[i]) point[i] = kInactive;
        continue;
      }
      const double centre = point[i];
      do {
        point[i] = centre + widths_[i] * random.Normal();
      } while (point[i] < 0 || point[i] > 1);
    }
    return point;
  }

  // Relative to the space's own distribution, up to a constant factor.
  double LogDensity(const Point& point) const {
    std::vector<double> logs(centres_.size());
    for (size_t i = 0; i < point.size(); ++i) {
      if (IsActive(point[i])) AddLogKernels(i, point[i], logs);
    }
    double top = 0;
    for (const double log : logs) top = std::max(top, log);
    double sum = std::exp(-top);
    for (size_t k = 0; k < logs.size(); ++k) {
      constexpr double kNegligible = -20;
      if (logs[k] - top > kNegligible)
        sum += weights_[k] * std::exp(logs[k] - top);
    }
    return top + std::log(sum);
  }

 private:
  // The integral over [0, 1] of a bell of height 1.
  static double Mass(double centre, double width) {
    const double scale = width * std::numbers::sqrt2;
    return (std::erf(centre / scale) + std::erf((1 - centre) / scale)) * scale /
           (2 * std::numbers::inv_sqrtpi);
  }

  void AddLogKernels(size_t axis, double x, std::vector<double>& logs) const {
    const double width = widths_[axis];
    const bool categorical = axes_[axis].categorical;
    const double rarity =
        categorical ? axes_[axis].RarityOf(static_cast<uint64_t>(x)) : 1;
    const double same = std::log((1 - width) * rarity + width);
    const double other = std::log(width);
    const double steepness = 1 / (2 * width * width);
    for (size_t k = 0; k < logs.size(); ++k) {
      const double gap = (*centres_[k])[axis] - x;
      if (!IsActive(gap)) continue;
      logs[k] += !categorical ? log_scales_[axis][k] - steepness * gap * gap
                 : gap == 0   ? same
                              : other;
    }
  }

  const std::vector<Axis>& axes_;
  std::vector<const Point*> centres_;
  std::vector<double> weights_;
  // A bell's standard deviation, or the chance that a category is drawn afresh.
  std::vector<double> widths_;
  std::vector<std::vector<double>> log_scales_;  // By axis, then centre.
};

// Wide along the axes on which the good trials disagree, and narrower as
// trials accumulate.
std::vector<double> KernelWidths(const std::vector<Axis>& axes,
                                 const std::vector<const Point*>& good,
                                 int64_t settled) {
  std::vector<double> widths;
  for (size_t i = 0; i < axes.size(); ++i) {
    if (axes[i].categorical) {
      widths.push_back(
          std::max(0.2, axes[i].size / (axes[i].size + 1.5 * good.size())));
      continue;
    }
    double active = 0;
    double sum = 0;
    double squares = 0;
    for (const Point* point : good) {
      const double x = (*point)[i];
      if (!IsActive(x)) continue;
      active += 1;
      sum += x;
      squares += x * x;
    }
    const double scatter = active > 0 ? squares - sum * sum / active : 0;
    const double spread =
        std::sqrt(std::max(0.0, scatter) / std::max(1.0, active - 1));
    widths.push_back(
        std::max({0.4 * spread, 0.4 * axes[i].spacing(),
                  (axes[i].size == 0 ? 0.3 : 0.6) / std::sqrt(1.0 * settled)}));
  }
  return widths;
}

}  // namespace

std::optional<Point> Tpe::Suggest(const SearchState& state,
                                  Random& random) const {
  constexpr size_t kInitialTrials = 10;
  constexpr size_t kCandidates = 24;
  // Beside an optimum, a failure must outweigh the many trials that just miss.
  constexpr double kFailureWeight = 10;
  const Observations observations = state.history.GetObservations();
  const size_t succeeded = std::ranges::count(observations.failed, false);
  if (state.IsStarting(observations, kInitialTrials) || succeeded == 0) {
    return initial_design_.Suggest(state, random);
  }
  // A front needs more trials to mark it out than a single best does.
  const double share = 0.15 * observations.losses[0].size();
  const size_t good_count = std::min<size_t>(
      succeeded, std::ceil(std::min(share, 0.3) * observations.size()));
  std::vector<const Point*> good;
  std::vector<double> weights;
  std::vector<const Point*> bad = state.history.Pending();
  std::vector<double> bad_weights(bad.size(), 1);
  for (const size_t index : BestFirst(observations.losses)) {
    if (good.size() < good_count) {
      good.push_back(observations.points[index]);
    } else {
      bad.push_back(observations.points[index]);
      bad_weights.push_back(observations.failed[index] ? kFailureWeight : 1);
    }
  }
  weights.reserve(good_count);
  for (size_t i = 0; i < good_count; ++i) {
    weights.push_back(2 - (2 * i + 1.0) / good_count);
  }
  const std::vector<Axis>& axes = state.domain.axes();
  const auto widths = KernelWidths(axes, good, state.history.settled_count());
  const ParzenEstimator promising(axes, good, weights, widths);
  const ParzenEstimator poor(axes, bad, bad_weights, widths);

  std::vector<std::pair<double, Point>> candidates;
  for (size_t draw = 0;
       draw < 20 * kCandidates && candidates.size() < kCandidates; ++draw) {
    Point point = state.domain.Repair(promising.Draw(random), random);
    if (!state.domain.IsUntried(point) ||
        !state.domain.MeetsConstraints(point)) {
      continue;
    }
    const double score = promising.LogDensity(point) - poor.LogDensity(point);
    candidates.emplace_back(score, std::move(point));
  }
  return BestAccepted(state.domain, std::move(candidates));
}

}  // namespace tune::internal
