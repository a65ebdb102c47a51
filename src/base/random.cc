#include "base/random.h"

#include <cmath>
#include <numbers>

namespace tune::internal {

uint64_t DeriveSeed(uint64_t seed, uint64_t purpose) {
  return Random(Random(seed).Next() ^ purpose).Next();
}

uint64_t DeriveSeed(uint64_t seed, std::string_view purpose) {
  for (const char c : purpose) {
    seed = DeriveSeed(seed, static_cast<unsigned char>(c));
  }
  return DeriveSeed(seed, purpose.size());
}

uint64_t Random::Next() {
  uint64_t bits = state_ += 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

double Random::Unit() { return static_cast<double>(Next() >> 11) * 0x1p-53; }

uint64_t Random::Below(uint64_t count) {
  // Draws under this would favour the low remainders.
  const uint64_t uneven = -count % count;
  uint64_t bits = Next();
  while (bits < uneven) bits = Next();
  return bits % count;
}

double Random::Normal() {
  const double radius = std::sqrt(-2 * std::log1p(-Unit()));
  return radius * std::cos(2 * std::numbers::pi * Unit());
}

}  // namespace tune::internal
