#include "os/awake_clock.h"

#include <gtest/gtest.h>

#include <atomic>

namespace tune::internal {
namespace {

TEST(AwakeClock, LeavesOutOnlyLongGaps) {
  std::atomic<double> steady = 100;
  AwakeClock clock([&] { return steady.load(); });
  steady = 100.5;
  EXPECT_EQ(clock.Now(), 100.5);
  EXPECT_FALSE(clock.TakeSuspension());
  steady = 4000;
  EXPECT_NEAR(clock.Now(), 100.6, 1e-9);
  EXPECT_TRUE(clock.TakeSuspension());
  steady = 4000.5;
  EXPECT_NEAR(clock.Now(), 101.1, 1e-9);
  EXPECT_FALSE(clock.TakeSuspension());
}

}  // namespace
}  // namespace tune::internal
