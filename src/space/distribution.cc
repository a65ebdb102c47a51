#include "space/distribution.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace tune::internal {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// Whole numbers up to this are exact as doubles.
constexpr double kLargestExact = 0x1p53;

// Does not overflow, even across all doubles.
double Between(double low, double high, double fraction) {
  return low * (1 - fraction) + high * fraction;
}

double LogBetween(double low, double high, double fraction) {
  return std::exp(Between(std::log(low), std::log(high), fraction));
}

double NormalBelow(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

// Newton's method, which from 0 approaches the answer from one side.
double NormalQuantile(double share) {
  double z = 0;
  for (double step = 1; std::abs(step) > 1e-9; z += step) {
    step = (share - NormalBelow(z)) * std::sqrt(2 * std::numbers::pi) *
           std::exp(z * z / 2);
  }
  return z;
}

}  // namespace

double Tidy(double value, int digits) {
  if (value == std::floor(value) || std::isnan(value)) return value;
  return ParseNumber(fmt::format("{:.{}g}", value, digits))
      .value_or(value)
      .get<double>();
}

const Strings& Distribution::Names() {
  static const Strings kNames = {
      "uniform",     "loguniform", "randint",     "lograndint", "quniform",
      "qloguniform", "qrandint",   "qlograndint", "randn",      "exponential"};
  return kNames;
}

Distribution::Distribution(const std::string& name, const Field& arguments) {
  if (name == "randn") {
    const std::vector<Field> items = arguments.Items();
    if (items.size() != 2 && !items.empty()) arguments.Expected("[mean, sd]");
    shape_ = Shape::kNormal;
    low_ = -kInfinity;
    high_ = kInfinity;
    if (items.empty()) return;
    mean_ = items[0].Number();
    scale_ = items[1].NumberAbove(0);
  } else if (name == "exponential") {
    const bool listed =
        arguments.json().is_array() && arguments.json().size() == 1;
    shape_ = Shape::kExponential;
    high_ = kInfinity;
    scale_ = (listed ? arguments.Items()[0] : arguments).NumberAbove(0);
  } else {
    log_ = name.find("log") != std::string::npos;
    integer_ = name.ends_with("int");
    quantised_ = name.starts_with('q');
    ReadRange(arguments);
  }
}

void Distribution::ReadRange(const Field& arguments) {
  if (!arguments.json().is_array() ||
      arguments.json().size() != (quantised_ ? 3 : 2)) {
    arguments.Expected(quantised_ ? "[low, high, step]" : "[low, high]");
  }
  const std::vector<Field> items = arguments.Items();
  const auto read = [&](const Field& item) {
    return integer_ ? static_cast<double>(item.Integer()) : item.Number();
  };
  low_ = read(items[0]);
  written_high_ = read(items[1]);
  if (log_ && low_ <= 0) {
    arguments.Expected("a low end above 0, since a log range cannot reach 0");
  }
  if (quantised_ ? low_ > written_high_ : low_ >= written_high_) {
    arguments.Expected(quantised_
                           ? "a low end that is not above the high end"
                           : "a low end below the high end, which is excluded");
  }
  if (quantised_) {
    items[2].NumberAbove(0);
    step_ = read(items[2]);
    if (integer_ && step_ >= kLargestExact)
      items[2].Expected("a step below 2^53");
    ReadLattice(arguments, written_high_);
  } else if (integer_) {
    step_ = 1;
    ReadLattice(arguments, written_high_ - 1);
  } else {
    high_ = std::nextafter(written_high_, low_);
  }
}

void Distribution::ReadLattice(const Field& arguments, double high) {
  const double reach = std::max(std::abs(low_), std::abs(high));
  if (reach / (integer_ ? 1 : step_) >= kLargestExact) {
    arguments.Expected("ends within 2^53 steps of 0");
  }
  first_ = static_cast<int64_t>(std::ceil(Tidy(low_ / step_)));
  last_ = static_cast<int64_t>(std::floor(Tidy(high / step_)));
  if (first_ > last_)
    arguments.Expected("a range that holds a multiple of the step");
  low_ = Multiple(first_).get<double>();
  high_ = Multiple(last_).get<double>();
}

Json Distribution::Multiple(int64_t factor) const {
  if (integer_) return factor * static_cast<int64_t>(step_);
  return Tidy(static_cast<double>(factor) * step_);
}

Json Distribution::Sample(Random& random) const {
  if (shape_ == Shape::kNormal) return mean_ + scale_ * random.Normal();
  if (shape_ == Shape::kExponential)
    return -scale_ * std::log1p(-random.Unit());
  if (step_ == 0) {
    return Nearest(
        (log_ ? LogBetween : Between)(low_, written_high_, random.Unit()));
  }
  if (!log_)
    return Multiple(first_ + static_cast<int64_t>(random.Below(size())));
  if (!quantised_) {
    return Nearest(std::floor(LogBetween(low_, written_high_, random.Unit())));
  }
  // Each value gets the whole stretch that rounds to it, the ends too.
  return Nearest(
      LogBetween(low_ - step_ / 2, high_ + step_ / 2, random.Unit()));
}

Json Distribution::Nearest(double value) const {
  value = std::clamp(value, low_, high_);
  if (step_ == 0) return value;
  return Multiple(
      std::clamp<int64_t>(std::llround(value / step_), first_, last_));
}

bool Distribution::Holds(double value) const {
  return !std::isnan(value) && Nearest(value) == value;
}

// How far below a value the stretch that gives it begins.
double Distribution::BinOffset() const {
  return log_ && !quantised_ ? 0 : step_ / 2;
}

double Distribution::ToUnit(double value) const {
  value = std::clamp(value, low_, high_);
  if (shape_ == Shape::kNormal) return NormalBelow((value - mean_) / scale_);
  if (shape_ == Shape::kExponential) return -std::expm1(-value / scale_);
  if (step_ > 0 && !log_) {
    return (std::round(value / step_) - first_ + 0.5) / size();
  }
  if (step_ > 0)
    value = (std::round(value / step_) + 0.5) * step_ - BinOffset();
  // Halved, so that the difference of any two doubles is finite.
  const auto scaled = [&](double x) { return log_ ? std::log(x) : x / 2; };
  const double from = scaled(low_ - BinOffset());
  const double span = scaled(high_ + step_ - BinOffset()) - from;
  return span > 0 ? (scaled(value) - from) / span : 0.5;
}

double Distribution::FromUnit(double unit) const {
  if (shape_ != Shape::kRange) {
    constexpr double kTail = 1e-4;
    if (shape_ == Shape::kExponential) {
      return -scale_ * std::log1p(-std::min(unit, 1 - kTail));
    }
    return mean_ + scale_ * NormalQuantile(std::clamp(unit, kTail, 1 - kTail));
  }
  const double value = (log_ ? LogBetween : Between)(
      low_ - BinOffset(), high_ + step_ - BinOffset(), unit);
  if (step_ == 0) return unit <= 0 ? low_ : value;
  return std::clamp<double>(std::floor((value + BinOffset()) / step_), first_,
                            last_) *
         step_;
}

uint64_t Distribution::size() const {
  return step_ == 0 ? 0 : last_ - first_ + 1;
}

std::string Distribution::Describe() const {
  if (shape_ == Shape::kNormal)
    return fmt::format("normal, mean {}, sd {}", mean_, scale_);
  if (shape_ == Shape::kExponential)
    return fmt::format("exponential, scale {}", scale_);
  const char* scale = log_ ? ", log scale" : "";
  if (step_ == 0)
    return fmt::format("{} <= x < {}{}", low_, written_high_, scale);
  return fmt::format("{} <= x <= {} in steps of {} ({}){}", low_, high_, step_,
                     Count(static_cast<int64_t>(size()), "value"), scale);
}

}  // namespace tune::internal
