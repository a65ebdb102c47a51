#ifndef TUNE_SPACE_DISTRIBUTION_H_
#define TUNE_SPACE_DISTRIBUTION_H_

#include <cstdint>
#include <string>

#include "base/field.h"
#include "base/random.h"

namespace tune::internal {

// Drops the noise of binary fractions: 3 * 0.05 is 0.15, and 0.3 / 0.1 is 3.
// It keeps so many significant digits, and all of a whole number.
double Tidy(double value, int digits = 15);

// A distribution over numbers, such as {"loguniform": [1e-4, 1e-1]}.
class Distribution {
 public:
  static const Strings& Names();

  // `name` is one of Names().
  Distribution(const std::string& name, const Field& arguments);

  Json Sample(Random& random) const;

  // The legal value that is nearest to `value`.
  Json Nearest(double value) const;

  // Whether `value` is legal.
  bool Holds(double value) const;

  // The share of draws below `value`, with half of those at it. Values out of
  // range count as the nearest end.
  double ToUnit(double value) const;
  // The inverse of ToUnit, up to rounding, which Nearest removes.
  double FromUnit(double unit) const;

  bool is_log() const { return log_; }
  // The distance between legal values; 0 if they are continuous.
  double step() const { return step_; }
  // The least and greatest legal values; infinite where there is no end.
  double low() const { return low_; }
  double high() const { return high_; }

  // How many values there are; 0 if they are continuous.
  uint64_t size() const;

  // The range with its true ends, for people.
  std::string Describe() const;

 private:
  enum class Shape { kRange, kNormal, kExponential };

  void ReadRange(const Field& arguments);
  void ReadLattice(const Field& arguments, double high);
  Json Multiple(int64_t factor) const;
  double BinOffset() const;

  Shape shape_ = Shape::kRange;
  bool log_ = false;
  bool integer_ = false;
  bool quantised_ = false;
  double low_ = 0;
  double high_ = 0;
  double written_high_ = 0;
  double mean_ = 0;
  double scale_ = 1;
  // Stepped values are step_ times a factor from first_ to last_.
  double step_ = 0;
  int64_t first_ = 0;
  int64_t last_ = 0;
};

}  // namespace tune::internal

#endif  // TUNE_SPACE_DISTRIBUTION_H_
