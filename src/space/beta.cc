#include "space/beta.h"

#include <bit>
#include <cmath>
#include <cstdint>

namespace tune::internal {
namespace {

// std::lgamma writes to a global.
double LogGamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

// The continued fraction of DLMF 8.17.22, by Lentz's method. It converges
// quickly for x below about the mean.
double BetaFraction(double a, double b, double x) {
  constexpr int kMostTerms = 10'000;
  const auto nonzero = [](double value) { return value == 0 ? 1e-300 : value; };
  double c = 1;
  double d = 0;
  double fraction = 1;
  for (int n = 1; n < kMostTerms; ++n) {
    const int m = n / 2;
    const double term = (n % 2 == 0 ? m * (b - m) : -(a + m) * (a + b + m)) *
                        x / ((a + (n - 1)) * (a + n));
    d = 1 / nonzero(1 + term * d);
    c = nonzero(1 + term / c);
    fraction *= c * d;
    if (std::abs(c * d - 1) < 1e-15) break;
  }
  return fraction;
}

}  // namespace

Beta::Beta(double a, double b)
    : a_(a), b_(b), log_beta_(LogGamma(a) + LogGamma(b) - LogGamma(a + b)) {}

double Beta::Cdf(double x) const {
  if (x <= 0) return 0;
  if (x >= 1) return 1;
  const double front =
      std::exp(a_ * std::log(x) + b_ * std::log1p(-x) - log_beta_);
  return x < (a_ + 1) / (a_ + b_ + 2)
             ? front / (a_ * BetaFraction(a_, b_, x))
             : 1 - front / (b_ * BetaFraction(b_, a_, 1 - x));
}

// Positive doubles are ordered as their bits are. Bisecting those keeps all
// digits of the tiny values that a small `a` gives.
double Beta::Quantile(double share) const {
  uint64_t low = 0;
  auto high = std::bit_cast<uint64_t>(1.0);
  while (high - low > 1) {
    const uint64_t middle = low + (high - low) / 2;
    (Cdf(std::bit_cast<double>(middle)) < share ? low : high) = middle;
  }
  return std::bit_cast<double>(low);
}

}  // namespace tune::internal
