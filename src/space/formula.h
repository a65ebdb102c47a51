#ifndef TUNE_SPACE_FORMULA_H_
#define TUNE_SPACE_FORMULA_H_

#include <memory>
#include <optional>
#include <string>

#include "base/field.h"

namespace tune::internal {

struct Evaluation;

// Arithmetic over a config's values, such as "{batch} * {length} <= 4096".
// Comparisons give 1 or 0, and are not misled by rounding. Safe to copy, and to
// share between threads.
class Formula {
 public:
  // Throws InputError.
  explicit Formula(const Field& text);

  // Nothing if a value that it names is absent or null. Throws InputError for
  // a value that it cannot use.
  std::optional<double> Evaluate(const Json& config) const;

  // As Evaluate, for a config: a whole number is an integer, and nothing null.
  Json Value(const Json& config) const;

  // As a constraint: 0 if it is met or names an absent value. Otherwise it is
  // finite and above 0, and falls as the config comes nearer to meeting it.
  double Violation(const Json& config) const;

  // The violation, if there is one. Otherwise 0 or less, and the less the
  // further the values are from breaking it.
  double Margin(const Json& values) const;

  const std::string& text() const { return text_; }
  const Strings& paths() const { return paths_; }

  // Throws an InputError that names the formula and its key.
  [[noreturn]] void Fail(const std::string& problem) const;

 private:
  struct Parsed;

  std::string Translate();
  std::optional<Evaluation> Run(const Json& config) const;
  double Operand(const std::string& path, const Json& value) const;

  std::string text_;
  std::string key_;
  Strings paths_;
  bool compares_ = false;           // It has == or !=, which take strings too.
  std::shared_ptr<Parsed> parsed_;  // Only the constructor changes it.
};

}  // namespace tune::internal

#endif  // TUNE_SPACE_FORMULA_H_
