#ifndef TUNE_SPACE_DISTRIBUTION_H_
#define TUNE_SPACE_DISTRIBUTION_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/field.h"
#include "base/random.h"
#include "space/beta.h"

namespace tune::internal {

// A distribution over numbers, such as {"loguniform": [1e-4, 1e-1]}. Immutable,
// so threads may share it.
class Distribution {
 public:
  static const Strings& Names();
  // The keys that may stand beside one of Names(), such as "round".
  static Strings OptionsOf(const std::string& name);

  // `name` is one of Names(). `form` is the object that holds it, with no other
  // key than its options.
  Distribution(const std::string& name, const Field& arguments,
               const std::optional<Field>& form = std::nullopt);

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

  // Whether values are spread evenly, or normally, on a log scale.
  bool is_log() const { return log_ && low_ > 0; }
  // Whether values are integers, as JSON tells them from reals.
  bool is_whole() const { return whole_; }
  // The distance between legal values; 0 if they are continuous.
  double step() const { return step_; }
  // The least and greatest legal values; infinite where there is no end.
  double low() const { return low_; }
  double high() const { return high_; }

  // How many values there are; 0 if they are continuous. Where there is no end,
  // it counts those that FromUnit reaches.
  uint64_t size() const;
  // Between values and their places, from 0 to size() - 1. ValueAt is right up
  // to rounding, which Nearest removes.
  double ValueAt(uint64_t index) const;
  uint64_t IndexOf(double value) const;

  // The range with its true ends, for people.
  std::string Describe() const;

 private:
  enum class Shape { kRange, kNormal, kExponential };

  void ReadNormal(const Field& arguments);
  void ReadRange(const Field& arguments, bool from_low);
  void ReadLattice(const Field& arguments, double high);
  void ReadBeta(const Field& shapes);
  void ReadRounding(const Field& step, bool clips);
  // Of the value that is nearest, from first_ to last_.
  int64_t FactorOf(double value) const;
  Json Multiple(int64_t factor) const;
  double BinOffset() const;

  Shape shape_ = Shape::kRange;
  bool log_ = false;
  bool integer_ = false;  // The arguments must be whole.
  bool whole_ = false;
  bool quantised_ = false;
  double low_ = 0;
  double high_ = 0;
  double written_high_ = 0;
  double mean_ = 0;
  double scale_ = 1;
  std::optional<Beta> beta_;
  // With `round`: the draws that are rounded, and whether to their range too.
  std::shared_ptr<const Distribution> unrounded_;
  bool clips_ = false;
  // Stepped values are origin_ plus step_ times a factor from first_ to last_.
  double origin_ = 0;
  double step_ = 0;
  int64_t first_ = 0;
  int64_t last_ = 0;
};

}  // namespace tune::internal

#endif  // TUNE_SPACE_DISTRIBUTION_H_
