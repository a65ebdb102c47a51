#include "search/maximise.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "gp/minimise.h"
#include "search/strategy.h"

namespace tune::internal {
namespace {

using ScoredPoint = std::pair<double, Point>;

constexpr double kNoScore = -std::numeric_limits<double>::infinity();
constexpr uint64_t kMostNeighbours = 24;  // Along one axis.

// One maximisation of an acquisition function. It remembers every point that it
// scores, as the domain may refuse the highest.
class LocalSearch {
 public:
  LocalSearch(const Acquisition& acquisition, const Domain& domain,
              Random& random)
      : acquisition_(acquisition), domain_(domain), random_(random) {}

  // Scores and remembers the untried ones, and returns the best `count` of them
  // that meet the constraints.
  std::vector<ScoredPoint> Evaluate(std::vector<Point> points, size_t count) {
    std::erase_if(
        points, [&](const Point& point) { return !domain_.IsUntried(point); });
    const std::vector<double> scores = acquisition_(points);
    const auto first = std::ssize(seen_);
    for (size_t i = 0; i < points.size(); ++i) {
      seen_.emplace_back(scores[i], std::move(points[i]));
    }
    std::ranges::stable_sort(seen_.begin() + first, seen_.end(), std::greater(),
                             &ScoredPoint::first);
    std::vector<ScoredPoint> best;
    for (auto one = seen_.begin() + first;
         one != seen_.end() && best.size() < count; ++one) {
      const bool repeats = !best.empty() && best.back().first == one->first;
      if (!repeats && domain_.MeetsConstraints(one->second))
        best.push_back(*one);
    }
    return best;
  }

  void SearchFrom(ScoredPoint at) {
    constexpr int kMaxMoves = 8;
    bool use_gradient = true;
    for (int move = 0; move < kMaxMoves; ++move) {
      if (use_gradient) MoveToBest(at, FollowGradient(at.second));
      if (MoveToBest(at, Neighbours(at.second))) {
        use_gradient = false;
      } else if (std::exchange(use_gradient, true)) {
        return;
      }
    }
  }

  // A copy of `point` with a few coordinates changed.
  Point Perturb(Point point) {
    const double width = 0.2 * std::pow(0.1, random_.Unit());
    for (size_t i = 0; i < point.size(); ++i) {
      const Axis& axis = domain_.axes()[i];
      if (axis.size != 0 && random_.Unit() * point.size() > 2) continue;
      point[i] = axis.categorical
                     ? kInactive
                     : point[i] + std::max(width, 1.5 * axis.spacing()) *
                                      random_.Normal();
    }
    return domain_.Repair(std::move(point), random_);
  }

  std::optional<Point> Best() && {
    return BestAccepted(domain_, std::move(seen_));
  }

 private:
  bool MoveToBest(ScoredPoint& at, std::vector<Point> points) {
    std::vector<ScoredPoint> best = Evaluate(std::move(points), 1);
    if (best.empty() || best[0].first <= at.first) return false;
    at = std::move(best[0]);
    return true;
  }

  std::vector<uint64_t> IndicesNear(const Axis& axis, uint64_t here) {
    std::vector<uint64_t> indices;
    if (!axis.is_nearly_continuous()) {
      for (uint64_t i = 0; i < std::min(axis.size, kMostNeighbours); ++i) {
        indices.push_back(axis.size > kMostNeighbours ? random_.Below(axis.size)
                                                      : i);
      }
    } else {
      indices = {here - 1, here + 1};
    }
    std::erase_if(indices,
                  [&](uint64_t i) { return i == here || i >= axis.size; });
    return indices;
  }

  std::vector<Point> Neighbours(const Point& point) {
    std::vector<Point> neighbours;
    for (size_t i = 0; i < point.size(); ++i) {
      const Axis& axis = domain_.axes()[i];
      if (!domain_.IsFree(point, i) || axis.size == 0) continue;
      for (const uint64_t index : IndicesNear(axis, axis.IndexOf(point[i]))) {
        Point moved = point;
        moved[i] = axis.At(index);
        neighbours.push_back(domain_.Repair(std::move(moved), random_));
      }
    }
    return neighbours;
  }

  // Where the gradient leads along the numeric axes with many values, if any.
  std::vector<Point> FollowGradient(const Point& start) {
    std::vector<size_t> smooth;
    for (size_t i = 0; i < start.size(); ++i) {
      if (domain_.IsFree(start, i) &&
          domain_.axes()[i].is_nearly_continuous()) {
        smooth.push_back(i);
      }
    }
    if (smooth.empty()) return {};
    const auto count = std::ssize(smooth);
    // Scaled, so that a first step of length 1 is a modest one.
    constexpr double kStretch = 10;
    const auto placed = [&](const Vector& x) {
      Point point = start;
      for (int64_t i = 0; i < count; ++i) point[smooth[i]] = x[i] / kStretch;
      return point;
    };
    const auto objective = [&](const Vector& x, Vector& gradient) {
      constexpr double kDifferenceStep = 1e-6;
      std::vector<Point> probes(count + 1, placed(x));
      if (!domain_.MeetsConstraints(domain_.Repair(probes[0], random_))) {
        return -kNoScore;
      }
      for (int64_t i = 0; i < count; ++i)
        probes[i][smooth[i]] += kDifferenceStep;
      const std::vector<double> scores = acquisition_(probes);
      for (int64_t i = 0; i < count; ++i) {
        gradient[i] =
            (scores[count] - scores[i]) / (kDifferenceStep * kStretch);
      }
      return -scores[count];
    };
    Vector x(count);
    for (int64_t i = 0; i < count; ++i) x[i] = start[smooth[i]] * kStretch;
    x = Minimise(objective, x,
                 {.low = Vector::Zero(count),
                  .high = Vector::Constant(count, kStretch),
                  .tolerance = 1e-3,
                  .max_steps = 20});
    return {domain_.Repair(placed(x), random_)};
  }

  const Acquisition& acquisition_;
  const Domain& domain_;
  Random& random_;
  std::vector<ScoredPoint> seen_;
};

}  // namespace

std::optional<Point> MaximiseAcquisition(const Acquisition& acquisition,
                                         const Domain& domain,
                                         const StartingPoints& starts,
                                         Random& random) {
  constexpr int kDraws = 96;
  const std::vector<const Point*>& incumbents = starts.incumbents;
  LocalSearch search(acquisition, domain, random);
  std::vector<Point> far;
  std::vector<Point> near;
  for (int i = 0; i < kDraws; ++i) {
    if (starts.global) far.push_back(domain.Draw(random));
    near.push_back(search.Perturb(*incumbents[i % incumbents.size()]));
  }
  for (ScoredPoint& start : search.Evaluate(std::move(far), 2)) {
    search.SearchFrom(std::move(start));
  }
  for (ScoredPoint& start : search.Evaluate(std::move(near), 1)) {
    search.SearchFrom(std::move(start));
  }
  search.SearchFrom({kNoScore, domain.Repair(*incumbents[0], random)});
  return std::move(search).Best();
}

}  // namespace tune::internal
