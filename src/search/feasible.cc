#include "search/feasible.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tune::internal {

FeasibleRegion::FeasibleRegion(const Encoding& encoding, int64_t cell,
                               const Json* point)
    : encoding_(&encoding), cell_(cell), point_(point) {
  for (size_t i = 0; i < encoding.axes().size(); ++i) {
    if (!encoding.axes()[i].grid) free_axes_.push_back(i);
  }
}

FeasibleRegion::Extent FeasibleRegion::Measure(int64_t effort) const {
  constexpr int64_t kMostPlainDraws = 10'000;
  const Space& space = encoding_->space();
  const int64_t draws =
      HasRandomPart(space) ? std::min(effort, kMostPlainDraws) : 1;
  // Each constraint's violation if all draws agree on it, and otherwise 0.
  std::vector<double> constant(space.constraints.size());
  for (int64_t draw = 0; draw < draws; ++draw) {
    const Json config = Sample(space, draw, cell_, {.point = point_});
    bool met = true;
    for (size_t i = 0; i < constant.size(); ++i) {
      const double violation = space.constraints[i].Violation(config);
      constant[i] = draw == 0 || violation == constant[i] ? violation : 0;
      met &= violation == 0;
    }
    if (met) return Extent::kWide;
  }
  // A search would have no slope to follow.
  if (std::ranges::max(constant) > 0) return Extent::kEmpty;
  return Find(0, std::min(effort, kFullEffort)) ? Extent::kNarrow
                                                : Extent::kEmpty;
}

std::optional<Json> FeasibleRegion::Draw(uint64_t seed) const {
  constexpr int kSweeps = 12;
  // A start of its own reaches parts of the region that no line joins.
  std::optional<Position> position = Find(seed, kFullEffort);
  if (!position) position = Find(0, kFullEffort);
  if (!position) return std::nullopt;
  Random random(DeriveSeed(seed, "spread"));
  const size_t count = free_axes_.size();
  for (size_t move = 0; move < kSweeps * count; ++move) {
    const size_t axis = move % count;
    MoveAlongLine(*position, axis, axis, 0, random);
    // Where a sum or a difference is held, values can only move in pairs.
    const size_t other = random.Below(count);
    if (other == axis) continue;
    const double sign = random.Below(4) == 0 ? 1 : -1;
    MoveAlongLine(*position, axis, other, sign * WidthOf(axis) / WidthOf(other),
                  random);
  }
  return std::optional<Json>(ConfigAt(*position));
}

Json FeasibleRegion::ConfigAt(const Position& position) const {
  const std::vector<Axis>& axes = encoding_->axes();
  Point coordinates(axes.size(), kInactive);
  for (size_t i = 0; i < free_axes_.size(); ++i)
    coordinates[free_axes_[i]] =
        axes[free_axes_[i]].FromDraw(position.units[i]);
  return encoding_->Decode(coordinates, position.function_seed, cell_, point_);
}

double FeasibleRegion::ViolationAt(const Position& position) const {
  const Json config = ConfigAt(position);
  double sum = 0;
  // The logarithm keeps a constraint on large numbers from hiding the others.
  for (const Formula& constraint : encoding_->space().constraints)
    sum += std::log1p(constraint.Violation(config));
  return sum;
}

// Keeps each random change that does no harm, and starts again when stuck.
std::optional<FeasibleRegion::Position> FeasibleRegion::Find(
    uint64_t seed, int64_t effort) const {
  if (free_axes_.empty()) return std::nullopt;
  const size_t patience = 100 + 30 * free_axes_.size();
  Random random(DeriveSeed(seed, "find"));
  while (effort-- > 0) {
    Position position{std::vector<double>(free_axes_.size()), random.Next()};
    for (double& unit : position.units) unit = random.Unit();
    double violation = ViolationAt(position);
    for (size_t idle = 0; violation > 0 && idle < patience && effort-- > 0;) {
      Position next = Perturb(position, random);
      const double next_violation = ViolationAt(next);
      idle = next_violation < violation ? 0 : idle + 1;
      if (next_violation > violation) continue;
      position = std::move(next);
      violation = next_violation;
    }
    if (violation == 0) return position;
  }
  return std::nullopt;
}

// Moves one or two axes, by steps of any order of magnitude.
FeasibleRegion::Position FeasibleRegion::Perturb(Position position,
                                                 Random& random) const {
  const double decades = random.Below(2) == 0 ? 2 : 9;
  const double width = std::pow(0.1, decades * random.Unit());
  for (uint64_t left = 1 + random.Below(2); left > 0; --left) {
    const size_t i = random.Below(free_axes_.size());
    const double step =
        std::max(width, encoding_->axes()[free_axes_[i]].spacing()) *
        random.Normal();
    // Reflected at the ends. Were it clamped, it would find a corner that
    // meets an equality of real numbers, from which no line leads on.
    position.units[i] = std::abs(std::remainder(position.units[i] + step, 2));
  }
  return position;
}

void FeasibleRegion::MoveAlongLine(Position& position, size_t axis,
                                   size_t other, double slope,
                                   Random& random) const {
  constexpr int kMostShrinks = 40;
  // How far `axis` can move before either unit leaves [0, 1].
  double low = -position.units[axis];
  double high = 1 - position.units[axis];
  if (slope != 0) {
    const double to_start = -position.units[other] / slope;
    const double to_end = (1 - position.units[other]) / slope;
    low = std::max(low, std::min(to_start, to_end));
    high = std::min(high, std::max(to_start, to_end));
  }
  for (int i = 0; i < kMostShrinks; ++i) {
    const double step = std::lerp(low, high, random.Unit());
    Position next = position;
    next.units[axis] += step;
    next.units[other] += slope * step;
    if (ViolationAt(next) == 0) {
      position = std::move(next);
      return;
    }
    (step < 0 ? low : high) = step;
  }
}

// How much the value changes over all units, if it does so evenly; else 1.
double FeasibleRegion::WidthOf(size_t axis) const {
  const auto& number = encoding_->axes()[free_axes_[axis]].node->number;
  if (!number || number->is_log()) return 1;
  const double width = number->high() - number->low() + number->step();
  return std::isnormal(width) ? width : 1;
}

}  // namespace tune::internal
