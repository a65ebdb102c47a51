#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "base/random.h"
#include "schedule/direct.h"

namespace tune::internal::sim {
namespace {

// Each trial's (time, score) pairs, in order of time.
using Reports = std::vector<std::vector<std::pair<double, double>>>;

// The rule as it is defined, for a grace period of 1 and 3 required samples.
bool LosesByDefinition(const Reports& reports, size_t trial) {
  const double now = reports[trial].back().first;
  std::vector<double> averages;
  for (size_t peer = 0; peer < reports.size(); ++peer) {
    if (peer == trial || reports[peer].empty() ||
        reports[peer].back().first < now)
      continue;
    double sum = 0;
    double count = 0;
    for (const auto& [time, score] : reports[peer]) {
      if (time < 1 || time > now || std::isnan(score)) continue;
      sum += score;
      ++count;
    }
    if (!std::isnan(sum / count)) averages.push_back(sum / count);
  }
  if (now < 1 || averages.size() < 3) return false;
  std::ranges::sort(averages);
  const double median =
      (averages[(averages.size() - 1) / 2] + averages[averages.size() / 2]) / 2;
  return std::ranges::all_of(reports[trial], [&](const auto& report) {
    return std::isnan(report.second) || report.second < median;
  });
}

TEST(MedianRule, DecidesAsItsDefinitionAtWholeRepeatedAndIrregularTimes) {
  for (uint64_t seed = 0; seed < 6; ++seed) {
    Random random(seed);
    const auto scheduler =
        ReadFor({{"type", "median"}, {"time_attr", "time_total_s"}}).scheduler;
    Reports reports(seed < 2 ? 7 : 60);
    int stops = 0;
    for (int i = 0; i < 900; ++i) {
      const size_t trial = random.Below(reports.size());
      const double before =
          reports[trial].empty() ? 0 : reports[trial].back().first;
      const double time =
          before + (seed % 2 == 0 ? random.Below(3) : random.Unit());
      // Many ties, and now and then a number that is not finite.
      const std::array odd = {NAN, INFINITY, -INFINITY};
      const double score =
          random.Below(200) == 0
              ? odd[random.Below(3)]
              : static_cast<double>(trial % 7 + random.Below(2)) - 3;
      reports[trial].emplace_back(time, score);
      const Result result{.trial = static_cast<TrialId>(trial),
                          .time_total_s = time,
                          .objective = score};
      scheduler->Observe({Fact::Kind::kResult, result.trial, nullptr, result});
      const bool stopped = !scheduler->Decide({.result = &result}).empty();
      ASSERT_EQ(stopped, LosesByDefinition(reports, trial))
          << "seed " << seed << ", result " << i;
      stops += stopped ? 1 : 0;
    }
    EXPECT_GT(stops, 0);
  }
}

}  // namespace
}  // namespace tune::internal::sim
