#ifndef TUNE_BASE_FIELD_H_
#define TUNE_BASE_FIELD_H_

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text.h"
#include "json/json.h"

namespace tune::internal {

// A value in the user's settings, with the key that leads to it. Each reader
// throws an InputError that names the key, the value and what would do. The
// JSON must outlive the field.
class Field {
 public:
  explicit Field(const Json& value, std::string key = "")
      : value_(&value), key_(std::move(key)) {}

  const Json& json() const { return *value_; }
  const std::string& key() const { return key_; }

  // Refuses anything but an object whose keys are among `known`.
  void AllowKeys(const Strings& known) const;
  // A member that is null counts as absent.
  std::optional<Field> Find(std::string_view name) const;
  Field Get(std::string_view name) const;
  std::vector<std::pair<std::string, Field>> Members() const;
  std::vector<Field> Items() const;

  // Numbers are finite, and may be written as strings, such as "1e-3".
  double Number() const;
  double NumberAbove(double low) const;
  double NumberIn(double low,
                  double high = std::numeric_limits<double>::infinity()) const;
  int64_t Integer(int64_t low = std::numeric_limits<int64_t>::min()) const;
  // A number of bytes, or a size such as "4Gi" or "500MB".
  int64_t Bytes() const;
  // A number of seconds, or a duration such as "1h30m".
  double Seconds(double low = 0,
                 double high = std::numeric_limits<double>::infinity()) const;
  bool Bool() const;
  // A string without NUL characters.
  std::string Text() const;
  // A Text that is not empty.
  std::string Name() const;
  // The one of `choices` that is named, in any letter case.
  std::string OneOf(const Strings& choices) const;

  [[noreturn]] void Fail(const std::string& problem) const;
  [[noreturn]] void Expected(const std::string& what) const;

 private:
  Field Child(const Json& value, std::string_view name) const;
  std::optional<Json> Numeric() const;
  void RequireObject() const;

  const Json* value_;
  std::string key_;
};

// A choice of plug-in as an object: "asha" stands for {"type": "asha"}.
Json WithType(const Json& choice);

}  // namespace tune::internal

#endif  // TUNE_BASE_FIELD_H_
