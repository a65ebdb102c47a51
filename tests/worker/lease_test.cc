#include "worker/lease.h"

#include <gtest/gtest.h>

namespace tune::internal {
namespace {

// With a time-out of 10 s, a renewal lasts 7.
Lease LeaseFor(double outlive_s) { return {10, outlive_s, 0}; }

TEST(Lease, HoldsWhileRefusalsFollowEachOtherUntilTheTimeIsOut) {
  Lease lease = LeaseFor(100);
  for (int now = 5; now < 100; now += 5) {
    lease.OnRefused(now, now);
    ASSERT_EQ(lease.Check(now), Lease::State::kValid);
  }
  EXPECT_EQ(lease.Check(100), Lease::State::kExpired);
}

TEST(Lease, OnceLapsedIsRenewedByNothingButAnAnswer) {
  Lease lease = LeaseFor(100);
  EXPECT_FALSE(lease.TakeQuestion(6));
  lease.OnRefused(8, 8);
  lease.OnHeard(9, 9);
  EXPECT_EQ(lease.Check(9), Lease::State::kLapsed);
  EXPECT_TRUE(lease.TakeQuestion(9));
  EXPECT_FALSE(lease.TakeQuestion(10));
  lease.OnConfirmed();
  EXPECT_EQ(lease.Check(10), Lease::State::kValid);
}

TEST(Lease, AnAnswerThatWasLongOnItsWayIsOfNoUse) {
  Lease lease = LeaseFor(100);
  EXPECT_EQ(lease.Check(7), Lease::State::kLapsed);
  EXPECT_TRUE(lease.TakeQuestion(7));
  lease.OnConfirmed();
  EXPECT_EQ(lease.Check(14), Lease::State::kLapsed);
  EXPECT_TRUE(lease.TakeQuestion(14));
}

TEST(Lease, AShortTimeRunsOutEarlyOnlyIfTheHeadIsKnownToBeGone) {
  Lease lease = LeaseFor(2);
  EXPECT_EQ(lease.Check(6), Lease::State::kValid);
  lease.OnRefused(6, 6);
  EXPECT_EQ(lease.Check(6), Lease::State::kExpired);
  EXPECT_EQ(LeaseFor(2).Check(7), Lease::State::kExpired);
}

}  // namespace
}  // namespace tune::internal
