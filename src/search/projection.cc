#include "search/projection.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "space/foreign.h"

namespace tune::internal {
namespace {

// Whether `value` is in the range, or beyond it by a small share of its width.
bool IsNearRange(double low, double high, bool is_log, double value) {
  constexpr double kMargin = 0.1;
  if (!is_log) {
    const double margin = kMargin * (high - low);
    return value >= low - margin && value <= high + margin;
  }
  return IsNearRange(std::log(low), std::log(high), false, std::log(value));
}

// Nothing if the value is too far from those of the axis.
std::optional<double> CoordinateOf(const Axis& axis,
                                   const ParameterValue& given) {
  const Space& node = given.node;
  if (given.option != nullptr)
    return axis.At(given.option - node.children.data());
  if (axis.categorical) return kInactive;
  if (!given.value.is_number()) return std::nullopt;
  const auto value = given.value.get<double>();
  if (const auto& range = node.number) {
    if (!IsNearRange(range->low(), range->high(), range->is_log(), value))
      return std::nullopt;
    return axis.Snap(range->ToUnit(value));
  }
  const std::vector<double> options = NumericOptions(node);
  if (options.empty()) return std::nullopt;
  const auto [low, high] = std::ranges::minmax(options);
  if (!IsNearRange(low, high, low > 0, value)) return std::nullopt;
  const auto nearest = std::ranges::min_element(
      options, {}, [&](double option) { return std::abs(option - value); });
  return axis.At(nearest - options.begin());
}

}  // namespace

std::optional<Encoding::Encoded> Project(const Encoding& encoding,
                                         const Json& config) {
  if (auto encoded = encoding.Encode(config); encoded && encoded->exact) {
    encoded->exact = AgreesWith(encoding.space(), config);
    return encoded;
  }
  const std::vector<Axis>& axes = encoding.axes();
  Encoding::Encoded projected{Point(axes.size(), kInactive),
                              AgreesWith(encoding.space(), config)};
  bool is_near = true;
  VisitParameters(encoding.space(), config, [&](const ParameterValue& given) {
    const auto axis = std::ranges::find(axes, &given.node, &Axis::node);
    if (axis == axes.end()) return;
    const std::optional<double> coordinate = CoordinateOf(*axis, given);
    is_near &= coordinate.has_value();
    projected.point[axis - axes.begin()] = coordinate.value_or(kInactive);
    if (coordinate && given.node.number)
      projected.exact &= given.node.number->Holds(given.value.get<double>());
  });
  if (!is_near || std::ranges::none_of(projected.point, IsActive))
    return std::nullopt;
  for (size_t i = 0; i < axes.size(); ++i) {
    projected.exact &=
        IsActive(projected.point[i]) || !encoding.Activates(projected.point, i);
  }
  return projected;
}

}  // namespace tune::internal
