#include "search/history.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "search/campaign.h"

namespace tune::internal {
namespace {

using ::testing::DoubleEq;
using ::testing::ElementsAre;

// The losses that a searcher would learn from.
std::vector<double> Learned(const Campaign& campaign) {
  const Encoding encoding(std::make_shared<const Space>(campaign.space()));
  History history(encoding, {.metric = "loss"});
  for (const Fact& fact : campaign.facts()) history.Observe(fact);
  std::vector<double> losses;
  for (const Losses& one : history.GetObservations().losses)
    losses.push_back(one[0]);
  return losses;
}

Campaign Started(int trials) {
  Campaign campaign("random", {kSquare});
  for (int i = 0; i < trials; ++i) campaign.Start();
  return campaign;
}

TEST(HistoryTest, AStoppedTrialIsPlacedAmongThoseThatWentFurther) {
  Campaign campaign = Started(5);
  const std::array at_first_step = {10.0, 20.0, 15.0, 23.0, 9.0};
  for (TrialId trial = 0; trial < 5; ++trial) {
    campaign.Report(trial, 1, at_first_step[trial]);
  }
  campaign.Finish(0, 1);
  campaign.Finish(1, 2);
  for (TrialId trial = 2; trial < 5; ++trial) campaign.StopEarly(trial);
  EXPECT_THAT(Learned(campaign), ElementsAre(1, 2, 1.5, 5, DoubleEq(0.9)));
}

TEST(HistoryTest, ATrialThatEndsSoonByItselfCountsAsItIs) {
  Campaign campaign = Started(2);
  campaign.Report(0, 1, 10);
  campaign.Finish(0, 1);
  campaign.Report(1, 1, 9);
  campaign.Observe({Fact::Kind::kTrialFinished, 1});
  EXPECT_THAT(Learned(campaign), ElementsAre(1, 9));
}

TEST(HistoryTest, APausedTrialCountsOnceAndByItsNewestResult) {
  Campaign campaign = Started(1);
  campaign.Report(0, 1, 10);
  campaign.Observe({Fact::Kind::kTrialPaused, 0});
  EXPECT_THAT(Learned(campaign), ElementsAre(10));
  campaign.Finish(0, 3);
  EXPECT_THAT(Learned(campaign), ElementsAre(3));
}

TEST(HistoryTest, AFailureIsWorstUntilItIsRetried) {
  Campaign campaign = Started(4);
  campaign.Finish(0, 0);
  campaign.Finish(1, 100);
  campaign.Finish(2, NAN);
  campaign.Report(3, 1, -5);
  campaign.Observe({Fact::Kind::kTrialFailed, 3});
  EXPECT_THAT(Learned(campaign), ElementsAre(0, 100, 101, 101));
  campaign.Observe({Fact::Kind::kTrialReopened, 3});
  EXPECT_THAT(Learned(campaign), ElementsAre(0, 100, 101));
  campaign.Finish(3, 7);
  EXPECT_THAT(Learned(campaign), ElementsAre(0, 100, 101, 7));
}

TEST(HistoryTest, ALongSearchKeepsItsBestAndNewestWithinTheCapacity) {
  Campaign campaign = Started(2000);
  for (TrialId trial = 0; trial < 2000; ++trial) campaign.Finish(trial, trial);
  const std::vector<double> losses = Learned(campaign);
  EXPECT_LE(losses.size(), History::kCapacity);
  EXPECT_THAT(losses, testing::IsSupersetOf({0.0, 50.0, 1960.0, 1999.0}));
}

TEST(CurveTest, ALongCurveStaysCloseToWhatWasReported) {
  Curve curve;
  for (int step = 1; step <= 10'000; ++step) curve.Add(step, 1.0 / step);
  EXPECT_EQ(curve.At(3), 1.0 / 3);
  EXPECT_NEAR(curve.At(729), 1.0 / 729, 1e-5);
  EXPECT_EQ(curve.last_loss(), 1e-4);
  curve.Add(5, 7);
  EXPECT_EQ(curve.last_step(), 5);
}

}  // namespace
}  // namespace tune::internal
