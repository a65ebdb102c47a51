#include "follow/loss_summary.h"

#include <gmock/gmock.h>

namespace tune::internal {
namespace {

TEST(LossSummaryTest, ManyTrialsTakeOneLine) {
  LossSummary summary;
  for (TrialId trial = 0; trial < 100; ++trial) summary.Add({trial, 2, 0});
  EXPECT_THAT(summary.TakeLine(0, false).value(),
              testing::EndsWith("trial 7 loses 2 steps; `tunectl events` lists "
                                "184 more steps lost by 92 other trials"));
  EXPECT_FALSE(summary.TakeLine(0, true));
}

TEST(LossSummaryTest, FrequentLossesAreAddedUpAndNoneGoesUntold) {
  LossSummary summary;
  int lines = 0;
  for (int second = 0; second < 70; ++second) {
    summary.Add({3, 1, second});
    lines += summary.TakeLine(second, false) ? 1 : 0;
  }
  EXPECT_EQ(lines, 6);
  EXPECT_EQ(summary.TakeLine(70, true),
            "trial 3 loses 5 steps, and goes back to iteration 69");
}

}  // namespace
}  // namespace tune::internal
