// The forms of `config` as functions, which no missing brace can turn into a
// constant: {"lr", tune::LogUniform(1e-5, 1)}. Their arguments are checked with
// the rest of the settings. docs/experiment.md describes each form, and the
// options that may be set on one, as in `form["round"] = 0.1`.
#ifndef TUNE_SPACE_H_
#define TUNE_SPACE_H_

#include <concepts>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

namespace tune {
namespace internal {

inline nlohmann::json SpaceForm(const char* name, nlohmann::json arguments) {
  nlohmann::json form;
  form[name] = std::move(arguments);
  return form;
}

}  // namespace internal

// `high` is excluded.
inline nlohmann::json Uniform(double low, double high) {
  return internal::SpaceForm("uniform", {low, high});
}
inline nlohmann::json LogUniform(double low, double high) {
  return internal::SpaceForm("loguniform", {low, high});
}
inline nlohmann::json RandInt(std::integral auto low, std::integral auto high) {
  return internal::SpaceForm("randint", {low, high});
}
inline nlohmann::json LogRandInt(std::integral auto low,
                                 std::integral auto high) {
  return internal::SpaceForm("lograndint", {low, high});
}

// Multiples of `step`; both ends are included.
inline nlohmann::json QUniform(double low, double high, double step) {
  return internal::SpaceForm("quniform", {low, high, step});
}
inline nlohmann::json QLogUniform(double low, double high, double step) {
  return internal::SpaceForm("qloguniform", {low, high, step});
}
inline nlohmann::json QRandInt(std::integral auto low, std::integral auto high,
                               std::integral auto step) {
  return internal::SpaceForm("qrandint", {low, high, step});
}
inline nlohmann::json QLogRandInt(std::integral auto low,
                                  std::integral auto high,
                                  std::integral auto step) {
  return internal::SpaceForm("qlograndint", {low, high, step});
}

inline nlohmann::json RandN(double mean, double deviation) {
  return internal::SpaceForm("randn", {mean, deviation});
}
// `mean` and `deviation` are those of the value's natural logarithm.
inline nlohmann::json LogNormal(double mean, double deviation) {
  nlohmann::json form = RandN(mean, deviation);
  form["log"] = true;
  return form;
}
// The beta distribution, stretched from `low` to `high`.
inline nlohmann::json Beta(double a, double b, double low = 0,
                           double high = 1) {
  nlohmann::json form = Uniform(low, high);
  form["beta"] = {a, b};
  return form;
}
inline nlohmann::json Exponential(double scale) {
  return internal::SpaceForm("exponential", scale);
}

inline nlohmann::json Choice(std::vector<nlohmann::json> items) {
  return internal::SpaceForm("choice", std::move(items));
}
inline nlohmann::json Ordinal(std::vector<nlohmann::json> items) {
  return internal::SpaceForm("ordinal", std::move(items));
}
inline nlohmann::json GridSearch(std::vector<nlohmann::json> items) {
  return internal::SpaceForm("grid_search", std::move(items));
}

// A formula, such as "2 * {width}".
inline nlohmann::json Expr(const std::string& formula) {
  return internal::SpaceForm("expr", formula);
}
inline nlohmann::json Const(nlohmann::json value) {
  return internal::SpaceForm("const", std::move(value));
}

}  // namespace tune

#endif  // TUNE_SPACE_H_
