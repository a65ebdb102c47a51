#include "gp/gittins.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <numbers>

namespace tune::internal {
namespace {

// One normal distribution of a mixture.
struct MixturePart {
  double weight = 1;
  double mean = 0;
  double sd = 0;
};

double NormalDensity(double z) {
  return std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
}

double NormalBelow(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

// The level on which the mixture is expected to improve by `gain`. Newton's
// method, on the logarithm of the improvement.
double LevelWithGain(const std::vector<MixturePart>& parts, double gain) {
  double level = gain;
  for (const MixturePart& part : parts) level += part.weight * part.mean;
  for (int step = 0; step < 30; ++step) {
    double improvement = 0;
    double slope = 0;
    for (const MixturePart& part : parts) {
      const double z = (level - part.mean) / part.sd;
      const double below = NormalBelow(z);
      improvement += part.weight * part.sd * (z * below + NormalDensity(z));
      slope += part.weight * below;
    }
    if (!(improvement > 0 && slope > 0)) break;
    const double change = std::log(improvement / gain) * improvement / slope;
    level -= change;
    if (std::abs(change) < 1e-3) break;
  }
  return level;
}

// Makes the mixture that of the greater of its value and `level`. What lies
// above is cut into slices, each of which is again taken to be normal. They are
// thin near `level`, where the next index is decided.
void RaiseTo(double level, std::vector<MixturePart>& parts) {
  constexpr std::array kEdges = {0.0, 0.3, 0.8, 1.5, 2.5, 100.0};
  const double width = std::ranges::max(parts, {}, &MixturePart::sd).sd;
  // For each slice, the moments of the height above `level`.
  std::array<std::array<double, 3>, kEdges.size() - 1> moments{};
  double raised = 0;
  for (const auto& [weight, centre, sd] : parts) {
    const double mean = centre - level;
    double from = -mean / sd;
    double below = NormalBelow(from);
    double density = NormalDensity(from);
    raised += weight * below;
    for (size_t i = 0; i < moments.size(); ++i) {
      const double to = (kEdges[i + 1] * width - mean) / sd;
      const double mass = NormalBelow(to) - below;
      const double next_density = NormalDensity(to);
      const double first = density - next_density;
      const double second = mass + from * density - to * next_density;
      moments[i][0] += weight * mass;
      moments[i][1] += weight * (mean * mass + sd * first);
      moments[i][2] += weight * (mean * mean * mass + 2 * mean * sd * first +
                                 sd * sd * second);
      from = to;
      below += mass;
      density = next_density;
    }
  }
  parts = {{raised, level, 0}};
  for (const auto& [mass, sum, squares] : moments) {
    if (mass < 1e-6) continue;
    const double mean = sum / mass;
    parts.push_back({mass, level + mean,
                     std::sqrt(std::max(0.0, squares / mass - mean * mean))});
  }
}

}  // namespace

// From the last stage back, `worst` is the distribution of the highest index
// that the trial will have from there on, its final score included.
double GittinsIndex(const std::vector<Stage>& stages, double price) {
  constexpr double kLeastSd = 1e-4;
  std::vector<MixturePart> worst(1);
  double index = 0;
  for (auto stage = stages.rbegin(); stage != stages.rend(); ++stage) {
    for (MixturePart& part : worst)
      part.sd = std::max(kLeastSd, std::hypot(part.sd, stage->sd));
    index = LevelWithGain(worst, price * stage->cost);
    RaiseTo(index, worst);
  }
  return index;
}

}  // namespace tune::internal
