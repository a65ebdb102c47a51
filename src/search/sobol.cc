#include "search/sobol.h"

#include <bit>

namespace tune::internal {
namespace {

// For the axes after the first, whose polynomials come in increasing order.
constexpr std::array<std::array<uint8_t, 6>, 18> kFirstNumbers = {{
    {1},
    {1, 3},
    {1, 3, 1},
    {1, 1, 1},
    {1, 1, 3, 3},
    {1, 3, 5, 13},
    {1, 1, 5, 5, 17},
    {1, 1, 5, 5, 5},
    {1, 1, 7, 11, 19},
    {1, 1, 5, 1, 1},
    {1, 1, 1, 3, 11},
    {1, 3, 5, 5, 31},
    {1, 3, 3, 9, 7, 49},
    {1, 1, 1, 15, 21, 21},
    {1, 3, 1, 13, 27, 49},
    {1, 1, 1, 15, 7, 5},
    {1, 3, 1, 15, 13, 25},
    {1, 1, 5, 5, 19, 61},
}};

// Whether the powers of x modulo an odd `polynomial` over GF(2) take every
// value but 0.
bool IsPrimitive(uint32_t polynomial) {
  const uint32_t top = std::bit_floor(polynomial);
  uint32_t period = 0;
  uint32_t power = 1;
  do {
    power <<= 1;
    if ((power & top) != 0) power ^= polynomial;
    ++period;
  } while (power != 1);
  return period == top - 1;
}

std::array<uint32_t, 32> DirectionsOf(uint32_t polynomial, size_t ordinal) {
  const int degree = std::bit_width(polynomial) - 1;
  Random random(ordinal);
  std::array<uint32_t, 32> directions{};
  for (int i = 0; i < degree; ++i) {
    const uint64_t odd = ordinal < kFirstNumbers.size()
                             ? kFirstNumbers[ordinal][i]
                             : 2 * random.Below(uint64_t{1} << i) + 1;
    directions[i] = static_cast<uint32_t>(odd << (31 - i));
  }
  for (int i = degree; i < 32; ++i) {
    directions[i] = directions[i - degree] >> degree;
    for (int back = 1; back <= degree; ++back) {
      if ((polynomial >> (degree - back) & 1) != 0) {
        directions[i] ^= directions[i - back];
      }
    }
  }
  return directions;
}

// Flips each bit, or not, by a coin that depends on the bits above it.
uint32_t Scramble(uint32_t bits, uint64_t seed) {
  uint32_t flips = 0;
  for (int i = 0; i < 32; ++i) {
    const uint64_t prefix = (uint64_t{1} << 32 | bits) >> (i + 1);
    flips |= static_cast<uint32_t>(DeriveSeed(seed, prefix) & 1) << i;
  }
  return bits ^ flips;
}

}  // namespace

Sobol::Sobol(const Encoding& encoding) : directions_(1) {
  for (int i = 0; i < 32; ++i) directions_[0][i] = uint32_t{1} << (31 - i);
  for (uint32_t polynomial = 3; directions_.size() < encoding.axes().size();
       polynomial += 2) {
    if (IsPrimitive(polynomial)) {
      directions_.push_back(DirectionsOf(polynomial, directions_.size() - 1));
    }
  }
}

std::optional<Point> Sobol::Suggest(const SearchState& state,
                                    Random& random) const {
  const uint64_t seed = DeriveSeed(
      DeriveSeed(state.history.study().seed, "sobol"), state.domain.cell());
  Point point;
  for (const Axis& axis : state.domain.axes()) {
    uint32_t bits = 0;
    for (int i = 0; i < 32; ++i) {
      if ((state.round >> i & 1) != 0) bits ^= directions_[point.size()][i];
    }
    bits = Scramble(bits, DeriveSeed(seed, point.size()));
    point.push_back(axis.FromDraw(bits * 0x1p-32));
  }
  point = state.domain.Repair(std::move(point), random);
  if (!state.domain.Accepts(point)) return std::nullopt;
  return point;
}

}  // namespace tune::internal
