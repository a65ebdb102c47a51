#include "search/encoding.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "space/match.h"

namespace tune::internal {
namespace {

// The way through a coordinate turns 0.25 into 0.24999999999999994. This turns
// it back, so that a config of a warm start is run as it was written.
double WithoutRoundingError(const Space& node, double value) {
  std::array<char, 32> text{};
  const char* end = std::to_chars(text.data(), text.data() + text.size(), value,
                                  std::chars_format::general, 7)
                        .ptr;
  double plain = value;
  std::from_chars(text.data(), end, plain);
  return std::abs(plain - value) <= 1e-13 * std::abs(value) &&
                 node.number->Holds(plain)
             ? plain
             : value;
}

}  // namespace

double Axis::At(uint64_t index) const {
  if (categorical) return static_cast<double>(index);
  if (node->weights) return node->weights->MiddleOf(index);
  if (!node->number) return (index + 0.5) / size;
  return node->number->ToUnit(node->number->ValueAt(index));
}

uint64_t Axis::IndexOf(double coordinate) const {
  if (const auto& number = node->number)
    return number->IndexOf(number->FromUnit(coordinate));
  if (node->weights && !categorical) return node->weights->OptionAt(coordinate);
  const double index = categorical ? coordinate : coordinate * size;
  return static_cast<uint64_t>(std::clamp(index, 0.0, size - 1.0));
}

double Axis::Snap(double coordinate) const {
  if (!categorical) coordinate = std::clamp(coordinate, 0.0, 1.0);
  return size == 0 ? coordinate : At(IndexOf(coordinate));
}

double Axis::FromDraw(double unit) const {
  if (node->weights) return At(node->weights->OptionAt(unit));
  return Snap(categorical ? unit * size : unit);
}

Encoding::Encoding(std::shared_ptr<const Space> space)
    : space_(std::move(space)) {
  AddAxes(*space_, {});
}

void Encoding::AddAxes(const Space& node, Axis condition) {
  has_functions_ |= node.kind == Space::Kind::kFunction;
  Axis axis = condition;
  axis.node = &node;
  axis.size = node.number        ? node.number->size()
              : node.picks_one() ? node.children.size()
                                 : 1;
  axis.grid = node.kind == Space::Kind::kGrid;
  axis.categorical = axis.grid || node.kind == Space::Kind::kChoice;
  if (axis.size != 1) {
    condition.parent = axis_of_[&node] = axes_.size();
    axes_.push_back(axis);
  }
  for (size_t i = 0; i < node.children.size(); ++i) {
    if (axis.size != 1) condition.branch = i;
    AddAxes(node.children[i], condition);
  }
}

bool Encoding::Activates(const Point& point, size_t axis) const {
  const auto& parent = axes_[axis].parent;
  return !parent ||
         (IsActive(point[*parent]) &&
          axes_[*parent].IndexOf(point[*parent]) == axes_[axis].branch);
}

std::optional<Encoding::Encoded> Encoding::Encode(const Json& config) const {
  Encoded encoded{Point(axes_.size(), kInactive)};
  const auto visit = [&](const Space& node, double value) {
    encoded.exact &= !node.number || node.number->Holds(value);
    const auto found = axis_of_.find(&node);
    if (found == axis_of_.end()) return;
    const Axis& axis = axes_[found->second];
    encoded.point[found->second] = node.number
                                       ? axis.Snap(node.number->ToUnit(value))
                                       : axis.At(static_cast<uint64_t>(value));
  };
  if (!VisitValues(*space_, config, visit)) return std::nullopt;
  return encoded;
}

Json Encoding::Decode(const Point& point, uint64_t seed, int64_t cell,
                      const Json* fixed) const {
  return Assemble(
      *space_, seed,
      [&](const Space& node) -> std::optional<double> {
        const auto found = axis_of_.find(&node);
        if (found == axis_of_.end()) return std::nullopt;
        const double coordinate = point[found->second];
        if (!IsActive(coordinate)) return std::nullopt;
        if (node.number) {
          const double value = node.number->FromUnit(coordinate);
          return node.number->size() == 0 ? WithoutRoundingError(node, value)
                                          : value;
        }
        return static_cast<double>(axes_[found->second].IndexOf(coordinate));
      },
      cell, fixed);
}

}  // namespace tune::internal
