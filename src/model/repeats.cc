#include "model/repeats.h"

#include <cmath>
#include <vector>

namespace tune::internal {
namespace {

// The 97.5% quantile of Student's t, to within 2%.
double StudentsT(double degrees) {
  const double x = 1 / degrees;
  return 1.96 + x * (2.37 + x * (2.82 + x * (2.56 + x * 3)));
}

}  // namespace

bool HasFinished(std::optional<EndCause> end) {
  return end == EndCause::kCompleted || end == EndCause::kBound ||
         end == EndCause::kStoppedAtBound;
}

Pooled Pool(std::span<const TrialSummary> repeats, int planned) {
  Pooled pooled;
  std::vector<double> values;
  for (const TrialSummary& trial : repeats) {
    if (trial.end == EndCause::kFailed) ++pooled.failed;
    if (!HasFinished(trial.end) || !trial.objective) continue;
    if (values.empty() || trial.violation > pooled.violation) {
      pooled.shown = trial.id;
      pooled.violation = trial.violation.value_or(0);
    }
    values.push_back(*trial.objective);
    pooled.mean += *trial.objective;
  }
  pooled.count = static_cast<int>(values.size());
  if (pooled.count == 0) return pooled;
  pooled.mean /= pooled.count;
  for (const double value : values)
    pooled.squares += std::pow(value - pooled.mean, 2);
  pooled.may_win = 2 * pooled.count > planned && pooled.count >= pooled.failed;
  return pooled;
}

std::optional<double> StandardErrorOf(const Pooled& pooled) {
  if (pooled.count < 2) return std::nullopt;
  return std::sqrt(pooled.squares / (pooled.count - 1) / pooled.count);
}

void Noise::Add(const Pooled& pooled) {
  if (pooled.count < 2 || !std::isfinite(pooled.squares)) return;
  squares += pooled.squares;
  degrees += pooled.count - 1;
}

double Noise::ChanceGap(int64_t count, int64_t other_count) const {
  return StudentsT(degrees) *
         std::sqrt(squares / degrees * (1.0 / count + 1.0 / other_count));
}

bool CanTellApart(const Pooled& a, const Pooled& b, const Noise& noise) {
  const double gap = std::abs(a.mean - b.mean);
  if (std::isinf(gap)) return true;
  if (a.count < 2 || b.count < 2) {
    return gap > (noise.degrees > 0 ? noise.ChanceGap(a.count, b.count) : 0);
  }
  const double error = std::hypot(*StandardErrorOf(a), *StandardErrorOf(b));
  if (error == 0) return gap > 0;
  const auto term = [&](const Pooled& one) {
    return std::pow(*StandardErrorOf(one) / error, 4) / (one.count - 1);
  };
  return gap > StudentsT(1 / (term(a) + term(b))) * error;
}

}  // namespace tune::internal
