// Randomness that is the same with every standard library.
#ifndef TUNE_BASE_RANDOM_H_
#define TUNE_BASE_RANDOM_H_

#include <cstdint>
#include <string_view>

namespace tune::internal {

// A seed for one purpose, independent of those derived for others.
uint64_t DeriveSeed(uint64_t seed, uint64_t purpose);
uint64_t DeriveSeed(uint64_t seed, std::string_view purpose);

// SplitMix64 (Steele, Lea and Flood, 2014).
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t Next();
  // Even in [0, 1).
  double Unit();
  // Even in [0, count), for count > 0.
  uint64_t Below(uint64_t count);
  // Standard normal.
  double Normal();

 private:
  uint64_t state_;
};

}  // namespace tune::internal

#endif  // TUNE_BASE_RANDOM_H_
