#include "space/distribution.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <vector>

namespace tune::internal {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// Whole numbers up to this are exact as doubles.
constexpr double kLargestExact = 0x1p53;

bool IsWhole(double value) { return value == std::floor(value); }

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
  double step = 1;
  while (std::abs(step) > 1e-9) {
    step = (share - NormalBelow(z)) * std::sqrt(2 * std::numbers::pi) *
           std::exp(z * z / 2);
    z += step;
  }
  return z;
}

}  // namespace

const Strings& Distribution::Names() {
  static const Strings kNames = {
      "uniform",     "loguniform", "randint",     "lograndint", "quniform",
      "qloguniform", "qrandint",   "qlograndint", "randn",      "exponential"};
  return kNames;
}

Strings Distribution::OptionsOf(const std::string& name) {
  if (name == "uniform") return {"round", "clip", "beta"};
  if (name == "loguniform") return {"round", "clip"};
  if (name == "randn") return {"round", "log"};
  if (name == "quniform" || name == "qrandint") return {"from_low"};
  return {};
}

Distribution::Distribution(const std::string& name, const Field& arguments,
                           const std::optional<Field>& form) {
  const auto option = [&](const char* key) {
    return form ? form->Find(key) : std::nullopt;
  };
  const auto is_on = [&](const char* key) {
    const auto flag = option(key);
    return flag && flag->Bool();
  };
  if (name == "randn") {
    log_ = is_on("log");
    ReadNormal(arguments);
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
    ReadRange(arguments, is_on("from_low"));
  }
  if (const auto shapes = option("beta")) ReadBeta(*shapes);
  if (const auto step = option("round")) {
    ReadRounding(*step, is_on("clip"));
  } else if (const auto clip = option("clip")) {
    clip->Fail("it needs `round`, as nothing else leaves the range");
  }
}

void Distribution::ReadNormal(const Field& arguments) {
  const std::vector<Field> items = arguments.Items();
  if (items.size() != 2 && !items.empty()) arguments.Expected("[mean, sd]");
  shape_ = Shape::kNormal;
  low_ = log_ ? std::numeric_limits<double>::min() : -kInfinity;
  high_ = kInfinity;
  if (items.empty()) return;
  mean_ = items[0].Number();
  scale_ = items[1].NumberAbove(0);
  // No draw lies further out than 9 deviations.
  if (log_ && std::isinf(std::exp(std::abs(mean_) + 9 * scale_)))
    arguments.Expected("the mean and the sd of the value's natural logarithm");
}

void Distribution::ReadBeta(const Field& shapes) {
  const std::vector<Field> items = shapes.Items();
  if (items.size() != 2) shapes.Expected("[a, b]");
  const double a = items[0].NumberIn(1e-6, 1e6);
  beta_.emplace(a, items[1].NumberIn(1e-6, 1e6));
}

void Distribution::ReadRounding(const Field& step, bool clips) {
  unrounded_ = std::make_shared<const Distribution>(*this);
  clips_ = clips;
  step_ = step.NumberAbove(0);
  const double from = unrounded_->FromUnit(0);
  const double to = unrounded_->FromUnit(1);
  const double reach = std::max({std::abs(from), std::abs(to), step_});
  if (!(reach / step_ < kLargestExact))
    step.Expected("a step that keeps the values within 2^53 steps of 0");
  whole_ = step.json().is_number_integer() && reach < kLargestExact &&
           (!clips || (IsWhole(low_) && IsWhole(written_high_)));
  // An end that lies halfway between two multiples gives only the inner one.
  first_ = static_cast<int64_t>(std::floor(Tidy(from / step_) + 0.5));
  last_ =
      std::max(first_, static_cast<int64_t>(std::ceil(Tidy(to / step_) - 0.5)));
  if (shape_ == Shape::kRange) {
    low_ = Multiple(first_).get<double>();
    high_ = Multiple(last_).get<double>();
  } else if (log_) {
    low_ = 0;
  }
}

void Distribution::ReadRange(const Field& arguments, bool from_low) {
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
    if (from_low) origin_ = low_;
    const bool is_written_whole = items[0].json().is_number_integer() &&
                                  items[2].json().is_number_integer();
    whole_ =
        integer_ || ((from_low ? is_written_whole : IsWhole(step_)) &&
                     std::max({-low_, written_high_, step_}) < kLargestExact);
    ReadLattice(arguments, written_high_);
  } else if (integer_) {
    whole_ = true;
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
  if (origin_ == 0) {
    first_ = static_cast<int64_t>(std::ceil(Tidy(low_ / step_)));
    last_ = static_cast<int64_t>(std::floor(Tidy(high / step_)));
  } else {
    last_ = std::llround(high / step_ - origin_ / step_);
    if (last_ > 0 && StepFrom(origin_, step_, last_) > high) --last_;
  }
  if (first_ > last_)
    arguments.Expected("a range that holds a multiple of the step");
  low_ = Multiple(first_).get<double>();
  high_ = Multiple(last_).get<double>();
}

Json Distribution::Multiple(int64_t factor) const {
  double value = StepFrom(origin_, step_, factor);
  if (clips_) value = std::clamp(value, unrounded_->low_, written_high_);
  return whole_ ? Json(static_cast<int64_t>(value)) : Json(value);
}

int64_t Distribution::FactorOf(double value) const {
  return std::llround(
      std::clamp<double>(value / step_ - origin_ / step_, first_, last_));
}

double Distribution::ValueAt(uint64_t index) const {
  return origin_ +
         static_cast<double>(first_ + static_cast<int64_t>(index)) * step_;
}

uint64_t Distribution::IndexOf(double value) const {
  return FactorOf(value) - first_;
}

Json Distribution::Sample(Random& random) const {
  if (unrounded_) return Nearest(unrounded_->Sample(random).get<double>());
  if (beta_) return Nearest(FromUnit(random.Unit()));
  if (shape_ == Shape::kNormal) {
    const double normal = mean_ + scale_ * random.Normal();
    return log_ ? std::exp(normal) : normal;
  }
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
  if (shape_ == Shape::kRange) return Multiple(FactorOf(value));
  const double most = kLargestExact / (whole_ ? step_ : 1);
  return Multiple(std::llround(std::clamp(value / step_, -most, most)));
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
  if (unrounded_) {
    const double middle = ValueAt(IndexOf(value));
    return std::midpoint(unrounded_->ToUnit(middle - step_ / 2),
                         unrounded_->ToUnit(middle + step_ / 2));
  }
  if (shape_ == Shape::kNormal)
    return NormalBelow(((log_ ? std::log(value) : value) - mean_) / scale_);
  if (shape_ == Shape::kExponential) return -std::expm1(-value / scale_);
  if (step_ > 0 && !log_) return (IndexOf(value) + 0.5) / size();
  if (step_ > 0)
    value = (std::round(value / step_) + 0.5) * step_ - BinOffset();
  // Halved, so that the difference of any two doubles is finite.
  const auto scaled = [&](double x) { return log_ ? std::log(x) : x / 2; };
  const double from = scaled(low_ - BinOffset());
  const double span = scaled(high_ + step_ - BinOffset()) - from;
  const double share = span > 0 ? (scaled(value) - from) / span : 0.5;
  return beta_ ? beta_->Cdf(share) : share;
}

double Distribution::FromUnit(double unit) const {
  if (unrounded_) return ValueAt(IndexOf(unrounded_->FromUnit(unit)));
  if (shape_ != Shape::kRange) {
    constexpr double kTail = 1e-4;
    if (shape_ == Shape::kExponential) {
      return -scale_ * std::log1p(-std::min(unit, 1 - kTail));
    }
    const double normal =
        mean_ + scale_ * NormalQuantile(std::clamp(unit, kTail, 1 - kTail));
    return log_ ? std::exp(normal) : normal;
  }
  if (beta_ && unit < 1) unit = beta_->Quantile(unit);
  const double value = (log_ ? LogBetween : Between)(
      low_ - BinOffset(), high_ + step_ - BinOffset(), unit);
  if (step_ == 0) return unit <= 0 ? low_ : value;
  const double factor = std::floor((value - origin_ + BinOffset()) / step_);
  return origin_ + std::clamp<double>(factor, first_, last_) * step_;
}

uint64_t Distribution::size() const {
  return step_ == 0 ? 0 : last_ - first_ + 1;
}

std::string Distribution::Describe() const {
  if (unrounded_) {
    return fmt::format(
        "{}, rounded to a multiple of {}{}{}", unrounded_->Describe(), step_,
        clips_ ? " and clipped" : "",
        shape_ == Shape::kRange ? fmt::format(" ({} to {})", low_, high_) : "");
  }
  if (shape_ == Shape::kNormal) {
    return fmt::format("{}normal, mean {}, sd {}",
                       log_ ? "its logarithm is " : "", mean_, scale_);
  }
  if (beta_) {
    return fmt::format("{} <= x < {}, beta({}, {})", low_, written_high_,
                       beta_->a(), beta_->b());
  }
  if (shape_ == Shape::kExponential)
    return fmt::format("exponential, scale {}", scale_);
  const char* scale = log_ ? ", log scale" : "";
  if (step_ == 0)
    return fmt::format("{} <= x < {}{}", low_, written_high_, scale);
  return fmt::format("{} <= x <= {} in steps of {} ({}){}", low_, high_, step_,
                     Count(static_cast<int64_t>(size()), "value"), scale);
}

}  // namespace tune::internal
