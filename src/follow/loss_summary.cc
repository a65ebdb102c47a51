#include "follow/loss_summary.h"

#include <fmt/format.h>

#include <utility>

#include "analysis/timeline.h"
#include "base/text.h"

namespace tune::internal {

void LossSummary::Add(const StepsLost& lost) {
  StepsLost& sum = untold_[lost.trial];
  sum = {lost.trial, sum.steps + lost.steps, lost.iteration};
}

std::optional<std::string> LossSummary::TakeLine(double now, bool is_last) {
  constexpr int kLinesAtOnce = 5;
  constexpr double kPeriod = 60;
  constexpr size_t kMostNamed = 8;
  if (untold_.empty() ||
      (lines_ >= kLinesAtOnce && !is_last && now < told_at_ + kPeriod))
    return std::nullopt;
  ++lines_;
  told_at_ = now;
  const std::map<TrialId, StepsLost> losses = std::exchange(untold_, {});
  if (losses.size() == 1) return DescribeLoss(losses.begin()->second);
  Strings named;
  int64_t other_steps = 0;
  for (const auto& [trial, lost] : losses) {
    if (named.size() < kMostNamed) {
      named.push_back(
          fmt::format("trial {} loses {}", trial, Count(lost.steps, "step")));
    } else {
      other_steps += lost.steps;
    }
  }
  if (other_steps == 0) return Join(named);
  return fmt::format(
      "{}; `tunectl events` lists {} lost by {}", Join(named),
      Count(other_steps, "more step"),
      Count(std::ssize(losses) - std::ssize(named), "other trial"));
}

}  // namespace tune::internal
