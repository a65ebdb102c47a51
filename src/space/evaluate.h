// Evaluates a parsed formula as its writer meant the numbers. Each value
// carries a bound on its rounding error, and a difference within that bound is
// 0. So 0.1 + 0.2 == 0.3 at any scale, while whole numbers stay exact.
#ifndef TUNE_SPACE_EVALUATE_H_
#define TUNE_SPACE_EVALUATE_H_

#include <muParser.h>

#include <vector>

namespace tune::internal {

// The value of a formula, or of a part of one.
struct Evaluation {
  double value = 0;
  double error = 0;  // Rounding has moved `value` by no more than this.
  // For a condition that is false: how far its operands are from meeting it.
  double shortfall = 1;
  double slack = 1;  // For one that is true: how far they are from breaking it.
};

// `code` is unoptimised. Its variables are an array that starts at `variables`,
// and `operands` has their values.
Evaluation EvaluateBytecode(const mu::ParserByteCode& code,
                            const double* variables,
                            const std::vector<double>& operands);

}  // namespace tune::internal

#endif  // TUNE_SPACE_EVALUATE_H_
