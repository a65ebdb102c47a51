#include "space/formula.h"

#include <fmt/format.h>
#include <muParser.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "base/error.h"
#include "base/random.h"
#include "space/distribution.h"
#include "space/evaluate.h"

namespace tune::internal {
namespace {

// A string stands in a formula as a number that no parameter has.
double CodeOf(std::string_view text) {
  return std::ldexp(static_cast<double>(DeriveSeed(0, text) >> 11 | 1), 900);
}

// A closed list, so that a formula means the same with every muparser.
// EvaluateBytecode tells the functions apart by their numbers of arguments.
void DefineLanguage(mu::Parser& parser) {
  parser.ClearFun();
  parser.ClearConst();
  parser.EnableOptimizer(false);
  parser.DefineFun(
      "abs", +[](double x) { return std::abs(x); });
  parser.DefineFun(
      "floor", +[](double x) { return std::floor(x); });
  parser.DefineFun(
      "ceil", +[](double x) { return std::ceil(x); });
  parser.DefineFun(
      "round", +[](double x) { return std::round(x); });
  parser.DefineFun(
      "sqrt", +[](double x) { return std::sqrt(x); });
  parser.DefineFun(
      "exp", +[](double x) { return std::exp(x); });
  parser.DefineFun(
      "log", +[](double x) { return std::log(x); });
  parser.DefineFun(
      "log2", +[](double x) { return std::log2(x); });
  parser.DefineFun(
      "log10", +[](double x) { return std::log10(x); });
  parser.DefineFun(
      "min",
      +[](const double* x, int n) { return *std::min_element(x, x + n); });
  parser.DefineFun(
      "max",
      +[](const double* x, int n) { return *std::max_element(x, x + n); });
  parser.DefineOprt(
      "%", +[](double a, double b) { return std::fmod(a, b); }, mu::prMUL_DIV);
  parser.DefineConst("true", 1);
  parser.DefineConst("false", 0);
}

// Whether two comparisons share an operand, as in "0 < x < 1".
bool ChainsComparisons(const std::string& formula) {
  // For each open bracket, whether its present operand has been compared.
  std::vector<bool> compared = {false};
  for (size_t i = 0; i < formula.size(); ++i) {
    const char c = formula[i];
    if (c == '(') {
      compared.push_back(false);
    } else if (c == ')') {
      compared.pop_back();
    } else if (std::string_view("&|?:,").find(c) != std::string_view::npos) {
      compared.back() = false;
    } else if (std::string_view("<>=!").find(c) != std::string_view::npos) {
      if (compared.back()) return true;
      compared.back() = true;
      if (formula[i + 1] == '=') ++i;
    }
  }
  return false;
}

std::string Explain(const mu::ParserError& error) {
  const std::string word =
      error.GetToken().substr(0, error.GetToken().find(' '));
  const std::string problem = error.GetCode() == mu::ecUNASSIGNABLE_TOKEN
                                  ? "has the unknown word " + Quote(word)
                                  : "is malformed";
  return problem +
         "; a formula holds parameters in braces, numbers, 'strings', "
         "+ - * / % ^, comparisons, && ||, a ? b : c, and abs, floor, ceil, "
         "round, sqrt, exp, log, log2, log10, min and max";
}

}  // namespace

struct Formula::Parsed {
  mu::Parser parser;
  // One for each path. The bytecode names an operand by its address here.
  std::vector<double> variables;
};

Formula::Formula(const Field& text)
    : text_(text.Name()),
      key_(text.key()),
      parsed_(std::make_shared<Parsed>()) {
  try {
    DefineLanguage(parsed_->parser);
    const std::string translated = Translate();
    parsed_->variables.resize(paths_.size());
    for (size_t i = 0; i < paths_.size(); ++i) {
      parsed_->parser.DefineVar(fmt::format("_p{}", i), &parsed_->variables[i]);
    }
    parsed_->parser.SetExpr(translated);
    parsed_->parser.Eval();
    if (ChainsComparisons(translated))
      Fail(
          "chains comparisons, which would compare a 0 or 1; write a < x && x "
          "< b");
  } catch (const mu::ParserError& error) {
    Fail(Explain(error));
  }
  if (parsed_->parser.GetNumResults() != 1) {
    Fail("gives several values; join conditions with &&");
  }
}

// Puts muparser's names in the place of parameters and strings.
std::string Formula::Translate() {
  std::string translated;
  for (size_t i = 0; i < text_.size(); ++i) {
    const char c = text_[i];
    if (c == '{' || c == '\'' || c == '"') {
      const size_t end = text_.find(c == '{' ? '}' : c, i + 1);
      if (end == std::string::npos) Fail(fmt::format("has an unclosed {}", c));
      const std::string inner = text_.substr(i + 1, end - i - 1);
      if (c == '{') {
        translated += fmt::format(" _p{} ", paths_.size());
        paths_.push_back(inner);
      } else {
        parsed_->parser.DefineConst(fmt::format("_s{}", i), CodeOf(inner));
        translated += fmt::format(" _s{} ", i);
      }
      i = end;
    } else if (std::string_view("=!<>").find(c) != std::string_view::npos &&
               text_[i + 1] == '=') {
      compares_ |= c == '=' || c == '!';
      translated += {c, text_[++i]};
    } else if (c == '=') {
      Fail("has a lone =; write == to compare");
    } else {
      translated += c;
    }
  }
  return translated;
}

double Formula::Operand(const std::string& path, const Json& value) const {
  if (const auto number = AsNumber(value)) return *number;
  if (value.is_string() && compares_) return CodeOf(value.get<std::string>());
  Fail(fmt::format("needs a number, but {{{}}} may be {}", path, Quote(value)));
}

std::optional<Evaluation> Formula::Run(const Json& config) const {
  std::vector<double> operands(paths_.size());
  for (size_t i = 0; i < paths_.size(); ++i) {
    const Json* value = FindPath(config, paths_[i]);
    if (value == nullptr || value->is_null()) return std::nullopt;
    operands[i] = Operand(paths_[i], *value);
  }
  return EvaluateBytecode(parsed_->parser.GetByteCode(),
                          parsed_->variables.data(), operands);
}

std::optional<double> Formula::Evaluate(const Json& config) const {
  const std::optional<Evaluation> result = Run(config);
  if (!result) return std::nullopt;
  return result->value;
}

double Formula::Violation(const Json& config) const {
  using Limits = std::numeric_limits<double>;
  const std::optional<Evaluation> result = Run(config);
  if (!result) return 0;
  if (std::isnan(result->value)) return Limits::max();
  if (result->value != 0) return 0;
  if (std::isnan(result->shortfall)) return Limits::max();
  return std::clamp(result->shortfall, Limits::min(), Limits::max());
}

double Formula::Margin(const Json& values) const {
  if (const double violation = Violation(values); violation > 0)
    return violation;
  const std::optional<Evaluation> result = Run(values);
  return result && result->slack > 0 ? -result->slack : 0;
}

Json Formula::Value(const Json& config) const {
  const std::optional<Evaluation> result = Run(config);
  if (!result) return nullptr;
  // A difference may have lost more digits than Tidy drops: 1 - 0.9999 has.
  const double shorter = Tidy(result->value, 9);
  const double value = std::abs(shorter - result->value) <= result->error
                           ? shorter
                           : Tidy(result->value);
  if (std::isfinite(value) && std::abs(value) >= 0x1p900) {
    Fail("gives a string, or a number beyond all use");
  }
  if (value != std::floor(value) || std::abs(value) > 0x1p53) return value;
  return static_cast<int64_t>(value);
}

void Formula::Fail(const std::string& problem) const {
  throw InputError(fmt::format("{}: {} {}", key_, Quote(text_), problem), key_);
}

}  // namespace tune::internal
