#include "space/evaluate.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "base/error.h"

namespace tune::internal {
namespace {

// Doubles hold whole numbers exactly, up to 2^53.
double ErrorOf(double value, double relative) {
  const bool exact = value == std::floor(value) && std::abs(value) <= 0x1p53;
  return exact || !std::isfinite(value) ? 0 : relative * std::abs(value);
}

// A parameter or a literal. It may be another formula's value, which has 15
// significant digits.
Evaluation Given(double value) { return {value, ErrorOf(value, 5e-15)}; }

// The result of one operation, to which its operands' errors add `inherited`.
Evaluation Computed(double value, double inherited) {
  return {value, ErrorOf(value, std::numeric_limits<double>::epsilon()) +
                     (std::isfinite(inherited) ? inherited : 0)};
}

// `exact`, if `x` may be that but for rounding.
Evaluation SnapTo(double exact, const Evaluation& x) {
  return std::abs(x.value - exact) <= x.error ? Evaluation{exact} : x;
}

Evaluation Sum(const Evaluation& a, double sign, const Evaluation& b) {
  return SnapTo(0, Computed(a.value + sign * b.value, a.error + b.error));
}

Evaluation Quotient(const Evaluation& a, const Evaluation& b) {
  const double value = a.value / b.value;
  return Computed(value,
                  (a.error + std::abs(value) * b.error) / std::abs(b.value));
}

Evaluation Remainder(const Evaluation& a, const Evaluation& b) {
  const Evaluation times = Quotient(a, b);
  const double error = a.error + std::abs(times.value) * b.error;
  const double value = std::fmod(a.value, b.value);
  if (std::min(std::abs(value), std::abs(b.value) - std::abs(value)) <= error)
    return {0};
  return Computed(value, error);
}

Evaluation Power(const Evaluation& a, const Evaluation& b) {
  const double value = std::pow(a.value, b.value);
  return Computed(value,
                  std::abs(std::pow(a.value + a.error, b.value) - value) +
                      std::abs(std::pow(a.value, b.value + b.error) - value));
}

// `margin` is the shortfall, or if it holds, the slack negated.
Evaluation Verdict(bool holds, double margin) {
  return {.value = holds ? 1.0 : 0.0,
          .shortfall = holds ? 0 : margin,
          .slack = holds ? -margin : 0};
}

Evaluation Operate(mu::ECmdCode operation, const Evaluation& a,
                   const Evaluation& b) {
  // Infinities of one sign are equal, though their difference is NaN.
  const double excess = a.value == b.value ? 0 : Sum(a, -1, b).value;
  const auto unmet = [](const Evaluation& x) {
    return x.value == 0 ? x.shortfall : 0;
  };
  const auto slack = [](const Evaluation& x) {
    return x.value == 0 ? 0 : x.slack;
  };
  switch (operation) {
    case mu::cmLE:
      return Verdict(excess <= 0, excess);
    case mu::cmLT:
      return Verdict(excess < 0, excess);
    case mu::cmGE:
      return Verdict(excess >= 0, -excess);
    case mu::cmGT:
      return Verdict(excess > 0, -excess);
    case mu::cmEQ:
      return Verdict(excess == 0, std::abs(excess));
    case mu::cmNEQ:
      return Verdict(excess != 0, 0);
    case mu::cmLAND:
      return Verdict(a.value != 0 && b.value != 0,
                     unmet(a) + unmet(b) - std::min(slack(a), slack(b)));
    case mu::cmLOR:
      return Verdict(
          a.value != 0 || b.value != 0,
          std::min(unmet(a), unmet(b)) - std::max(slack(a), slack(b)));
    case mu::cmADD:
      return Sum(a, 1, b);
    case mu::cmSUB:
      return Sum(a, -1, b);
    case mu::cmMUL:
      return Computed(a.value * b.value, std::abs(a.value) * b.error +
                                             std::abs(b.value) * a.error);
    case mu::cmDIV:
      return Quotient(a, b);
    case mu::cmPOW:
      return Power(a, b);
    default:
      throw Error("muparser gave an operation that formulas lack");
  }
}

Evaluation CallFunction(const mu::SToken& token,
                        std::span<const Evaluation> arguments) {
  const auto& function = token.Fun.cb;
  if (token.Fun.argc == 1) {
    // floor, ceil and round jump at the multiples of a half.
    const Evaluation x =
        SnapTo(std::round(2 * arguments[0].value) / 2, arguments[0]);
    const double value = function.call_fun<1>(x.value);
    return Computed(value,
                    std::abs(function.call_fun<1>(x.value + x.error) - value));
  }
  if (token.Fun.argc == 2) return Remainder(arguments[0], arguments[1]);
  // min and max, which give one of their arguments.
  std::vector<double> values;
  values.reserve(arguments.size());
  for (const Evaluation& argument : arguments) values.push_back(argument.value);
  const double value =
      function.call_multfun(values.data(), static_cast<int>(values.size()));
  const auto chosen = std::ranges::find(arguments, value, &Evaluation::value);
  return chosen == arguments.end() ? Evaluation{value} : *chosen;
}

}  // namespace

Evaluation EvaluateBytecode(const mu::ParserByteCode& code,
                            const double* variables,
                            const std::vector<double>& operands) {
  std::vector<Evaluation> stack;
  stack.reserve(code.GetMaxStackSize());
  const auto pop = [&] {
    const Evaluation top = stack.back();
    stack.pop_back();
    return top;
  };
  for (const mu::SToken* token = code.GetBase(); token->Cmd != mu::cmEND;
       ++token) {
    switch (token->Cmd) {
      case mu::cmVAR:
        stack.push_back(Given(operands[token->Val.ptr - variables]));
        break;
      case mu::cmVAL:
        stack.push_back(Given(token->Val.data2));
        break;
      case mu::cmIF:
        if (pop().value == 0) token += token->Oprt.offset;
        break;
      case mu::cmELSE:
        token += token->Oprt.offset;
        break;
      case mu::cmENDIF:
        break;
      case mu::cmFUNC: {
        // The count is negated for a function that takes any number.
        const size_t count = std::abs(token->Fun.argc);
        const Evaluation result =
            CallFunction(*token, std::span(stack).last(count));
        stack.resize(stack.size() - count);
        stack.push_back(result);
        break;
      }
      default: {
        const Evaluation right = pop();
        stack.back() = Operate(token->Cmd, stack.back(), right);
      }
    }
  }
  return stack.back();
}

}  // namespace tune::internal
