#include "base/field.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace tune::internal {

Field Field::Child(const Json& value, std::string_view name) const {
  return Field(value, (key_.empty() ? "" : key_ + "/") + std::string(name));
}

void Field::RequireObject() const {
  if (!value_->is_object()) Expected("an object");
}

void Field::AllowKeys(const Strings& known) const {
  for (const auto& [name, member] : Members()) {
    if (std::ranges::find(known, name) != known.end()) continue;
    member.Fail(fmt::format("unknown key{}; the keys here are: {}",
                            DidYouMean(name, known), Join(known)));
  }
}

std::optional<Field> Field::Find(std::string_view name) const {
  RequireObject();
  const auto found = value_->find(name);
  if (found == value_->end() || found->is_null()) return std::nullopt;
  return Child(*found, name);
}

Field Field::Get(std::string_view name) const {
  if (auto found = Find(name)) return *found;
  Fail("the key " + Quote(name) + " is required");
}

std::vector<std::pair<std::string, Field>> Field::Members() const {
  RequireObject();
  std::vector<std::pair<std::string, Field>> members;
  for (auto member = value_->begin(); member != value_->end(); ++member) {
    members.emplace_back(member.key(), Child(*member, member.key()));
  }
  return members;
}

std::vector<Field> Field::Items() const {
  if (!value_->is_array()) Expected("a list");
  std::vector<Field> items;
  for (const Json& item : *value_) {
    items.push_back(Child(item, std::to_string(items.size())));
  }
  return items;
}

std::optional<Json> Field::Numeric() const {
  std::optional<Json> number;
  if (value_->is_number()) number = *value_;
  if (value_->is_string()) number = ParseNumber(value_->get<std::string>());
  if (number && !std::isfinite(number->get<double>())) return std::nullopt;
  return number;
}

double Field::Number() const {
  if (const auto number = Numeric()) return number->get<double>();
  Expected("a number");
}

double Field::NumberAbove(double low) const {
  const auto number = Numeric();
  if (number && number->get<double>() > low) return number->get<double>();
  Expected("a number above " + FormatNumber(low));
}

double Field::NumberIn(double low, double high) const {
  if (const auto number = Numeric()) {
    const auto value = number->get<double>();
    if (value >= low && value <= high) return value;
  }
  Expected(std::isinf(high) ? fmt::format("a number of {} or more", low)
                            : fmt::format("a number from {} to {}", low, high));
}

int64_t Field::Integer(int64_t low) const {
  if (const auto number = Numeric()) {
    const auto value = number->get<double>();
    const bool fits =
        number->is_number_unsigned()
            ? number->get<uint64_t>() <= uint64_t{INT64_MAX}
            : number->is_number_integer() ||
                  (value == std::floor(value) && std::abs(value) < 0x1p63);
    if (fits && number->get<int64_t>() >= low) return number->get<int64_t>();
  }
  Expected(low == std::numeric_limits<int64_t>::min()
               ? "a whole number"
               : fmt::format("a whole number of {} or more", low));
}

int64_t Field::Bytes() const {
  std::string text = Lower(FormatValue(*value_));
  std::erase(text, ' ');
  if (text.ends_with('b')) text.pop_back();
  const bool binary = text.ends_with('i');
  if (binary) text.pop_back();
  const size_t prefix = text.empty()
                            ? std::string_view::npos
                            : std::string_view("kmgtp").find(text.back());
  double unit = 1;
  if (prefix != std::string_view::npos) {
    unit = std::pow(binary ? 1024 : 1000, prefix + 1);
    text.pop_back();
  }
  if (const auto number = ParseNumber(text); number && (unit > 1 || !binary)) {
    const double bytes = number->get<double>() * unit;
    if (bytes >= 0 && bytes < 0x1p60) return std::llround(bytes);
  }
  Expected(R"(a number of bytes, or a size such as "4Gi" or "500MB")");
}

double Field::Seconds(double low, double high) const {
  if (!value_->is_string() || Numeric()) return NumberIn(low, high);
  const auto seconds = ParseDuration(value_->get<std::string>());
  if (!seconds)
    Expected(R"(a number of seconds, or a duration such as "90m" or "1h30m")");
  const Json number = *seconds;
  return Field(number, key_).NumberIn(low, high);
}

bool Field::Bool() const {
  if (!value_->is_boolean()) Expected("true or false");
  return value_->get<bool>();
}

std::string Field::Text() const {
  if (!value_->is_string()) Expected("a string");
  auto text = value_->get<std::string>();
  if (text.find('\0') != std::string::npos) Expected("a string without NUL");
  return text;
}

std::string Field::Name() const {
  std::string text = Text();
  if (text.empty()) Expected("a string that is not empty");
  return text;
}

std::string Field::OneOf(const Strings& choices) const {
  const std::string given = FormatValue(*value_);
  for (const std::string& choice : choices) {
    if (Lower(choice) == Lower(given)) return choice;
  }
  Expected("one of: " + Join(choices) + DidYouMean(given, choices));
}

Json WithType(const Json& choice) {
  return choice.is_string() ? Json{{"type", choice}} : choice;
}

void Field::Fail(const std::string& problem) const {
  throw InputError(key_.empty() ? problem : key_ + ": " + problem, key_);
}

void Field::Expected(const std::string& what) const {
  Fail(fmt::format("got {}, expected {}", Quote(*value_), what));
}

}  // namespace tune::internal
