#include "gp/gittins.h"

#include <algorithm>
#include <cmath>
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

// Makes the mixture that of the greater of its value and `level`. What is left
// of each part is again taken to be normal.
void RaiseTo(double level, std::vector<MixturePart>& parts) {
  double raised = 0;
  for (MixturePart& part : parts) {
    const double z = (level - part.mean) / part.sd;
    const double above = NormalBelow(-z);
    raised += part.weight * (1 - above);
    part.weight *= above;
    if (above < 1e-9) continue;
    const double hazard = NormalDensity(z) / above;
    part.mean += part.sd * hazard;
    part.sd *= std::sqrt(std::max(0.0, 1 + z * hazard - hazard * hazard));
  }
  std::erase_if(parts,
                [](const MixturePart& part) { return part.weight < 1e-6; });
  parts.push_back({raised, level, 0});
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
