#include "search/domain.h"

#include <algorithm>
#include <utility>

#include "search/feasible.h"
#include "space/partial.h"

namespace tune::internal {

Domain::Domain(const Encoding& encoding, const History& history, uint64_t seed,
               std::optional<int64_t> cell)
    : encoding_(&encoding),
      history_(&history),
      seed_(seed),
      cell_(cell.value_or(0)),
      fixed_(axes().size(), kInactive) {
  if (!cell) return;
  VisitCell(encoding.space(), *cell, [&](const Space& node, size_t option) {
    for (size_t i = 0; i < axes().size(); ++i) {
      if (axes()[i].node == &node) fixed_[i] = axes()[i].At(option);
    }
  });
}

void Domain::Fix(const Json& given, Random& random) {
  const Pins pins = PinsOf(encoding_->space(), given);
  for (size_t i = 0; i < axes().size(); ++i) {
    const Axis& axis = axes()[i];
    const auto pin = pins.find(axis.node);
    if (pin == pins.end() || pin->second.size() == axis.size) continue;
    const double value = pin->second[random.Below(pin->second.size())];
    fixed_[i] = axis.node->number ? axis.Snap(axis.node->number->ToUnit(value))
                                  : axis.At(static_cast<uint64_t>(value));
  }
}

Point Domain::Repair(Point point, Random& random) const {
  for (size_t i = 0; i < point.size(); ++i) {
    if (!encoding_->Activates(point, i)) {
      point[i] = kInactive;
    } else if (IsActive(fixed_[i])) {
      point[i] = fixed_[i];
    } else {
      point[i] = IsActive(point[i]) ? axes()[i].Snap(point[i])
                                    : axes()[i].FromDraw(random.Unit());
    }
  }
  return point;
}

Point Domain::Draw(Random& random) const {
  return Repair(Point(axes().size(), kInactive), random);
}

bool Domain::MeetsConstraints(const Point& point) const {
  return encoding_->space().constraints.empty() ||
         Admits(encoding_->space(), encoding_->Decode(point, seed_));
}

bool Domain::Accepts(const Point& point) const {
  if (!IsUntried(point)) return false;
  const Json config = encoding_->Decode(point, seed_);
  if (!Admits(encoding_->space(), config)) return false;
  const auto encoded = encoding_->Encode(config);
  return !encoded || IsUntried(encoded->point);
}

std::optional<Point> Domain::FindAny(
    Random& random, const std::function<bool()>& is_narrow) const {
  constexpr int kFirstDraws = 100;
  constexpr int kMostDraws = 200'000;
  constexpr double kQuickToList = 2000;
  if (auto point = FindByDrawing(kFirstDraws, random)) return point;

  // Listing passes each tried point, which is cheap, and each that is ruled
  // out. Those lie in long runs, so in a large space drawing is far quicker.
  int64_t budget = 1'000'000;
  const bool constrained = !encoding_->space().constraints.empty();
  const bool lists_first = !constrained || CountCombinations() <= kQuickToList;
  Point listed(axes().size(), kInactive);
  if (lists_first) {
    if (Enumerate(listed, 0, random, budget)) return listed;
    const bool has_real_axis = std::ranges::count(axes(), 0, &Axis::size) > 0;
    if (budget > 0 && !(has_real_axis && constrained)) return std::nullopt;
  }
  if (auto point = constrained && is_narrow()
                       ? FindInNarrowRegion(random)
                       : FindByDrawing(kMostDraws, random))
    return point;
  if (!lists_first && Enumerate(listed, 0, random, budget)) return listed;
  return std::nullopt;
}

std::optional<Point> Domain::FindByDrawing(int draws, Random& random) const {
  for (int i = 0; i < draws; ++i) {
    Point point = Draw(random);
    if (Accepts(point)) return point;
  }
  return std::nullopt;
}

std::optional<Point> Domain::FindInNarrowRegion(Random& random) const {
  constexpr int kMostRepeats = 100;
  const FeasibleRegion region(*encoding_, cell_);
  for (int i = 0; i < kMostRepeats; ++i) {
    const std::optional<Json> config = region.Draw(random.Next());
    if (!config) break;
    auto encoded = encoding_->Encode(*config);
    if (encoded && Accepts(encoded->point)) return std::move(encoded->point);
  }
  return std::nullopt;
}

double Domain::CountCombinations() const {
  double count = 1;
  for (size_t i = 0; i < axes().size(); ++i) {
    if (!IsActive(fixed_[i]) && axes()[i].size > 0)
      count *= static_cast<double>(axes()[i].size);
  }
  return count;
}

// Tries every value from `axis` on, but a single draw of a continuous one.
bool Domain::Enumerate(Point& point, size_t axis, Random& random,
                       int64_t& budget) const {
  if (axis == point.size()) {
    if (IsUntried(point)) --budget;
    return Accepts(point);
  }
  const Axis& here = axes()[axis];
  const bool active = encoding_->Activates(point, axis);
  if (!active || IsActive(fixed_[axis]) || here.size == 0) {
    point[axis] = active && here.size == 0 ? random.Unit() : fixed_[axis];
    return Enumerate(point, axis + 1, random, budget);
  }
  const uint64_t first = random.Below(here.size);
  for (uint64_t i = 0; i < here.size && budget > 0; ++i) {
    point[axis] = here.At((first + i) % here.size);
    if (Enumerate(point, axis + 1, random, budget)) return true;
  }
  return false;
}

}  // namespace tune::internal
