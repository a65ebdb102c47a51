// The order in which the ranks of a group may save and go on.
#include "core/group_relay.h"

#include <gmock/gmock.h>

namespace tune::internal {
namespace {

// Two ranks that have reported a step, and have been asked to save.
class SavingGroup : public testing::Test {
 protected:
  SavingGroup() {
    const Reported report{
        .result = {.sequence = 1, .iteration = 1, .metrics_json = "{}"},
        .offer = SaveOffer::kOnRequest};
    for (const int rank : {0, 1}) relay_.OnEvent(rank, report);
    relay_.TakeEvent();
    relay_.OnCommand(Answer{.save = true});
    sent_.clear();
  }

  template <typename What>
  std::vector<int> RanksSent() const {
    std::vector<int> ranks;
    for (const Command& command : sent_) {
      if (std::holds_alternative<What>(command.what))
        ranks.push_back(command.attempt.rank);
    }
    return ranks;
  }

  template <typename What>
  bool CoreHears() {
    const auto event = relay_.TakeEvent();
    return event && std::holds_alternative<What>(*event);
  }

  // The failure that ends the attempt once its ranks have been halted.
  std::string Failure() {
    for (const int rank : RanksSent<Halt>())
      relay_.OnEvent(rank, Exited{Exit::kLeft});
    return std::get<Exited>(relay_.TakeEvent().value()).error;
  }

  const Saved whole_{{.digest = "of all shards"}};
  const Rules rules_{.group = GroupRules()};
  std::vector<Command> sent_;
  GroupRelay relay_{rules_,
                    {},
                    {.group = Reservation(2, {.bundle = {{"cpu", kWhole}}})},
                    0,
                    sent_};
};

TEST_F(SavingGroup, NoRankGoesOnUntilTheCoreHasTheWholeCheckpoint) {
  relay_.OnEvent(1, Saved{});
  EXPECT_FALSE(CoreHears<Saved>());
  relay_.OnEvent(0, whole_);
  EXPECT_TRUE(CoreHears<Saved>());
  EXPECT_TRUE(sent_.empty());
  relay_.OnCommand(Durable{});
  EXPECT_THAT(RanksSent<Durable>(), testing::ElementsAre(0, 1));
}

TEST_F(SavingGroup, ARankThatWaitsForAShardIsEndedWhenItsPeerDies) {
  relay_.OnEvent(1, Saved{});
  relay_.OnEvent(0, Exited{Exit::kFailed, "killed"});
  EXPECT_EQ(Failure(), "rank 0: killed");
}

TEST_F(SavingGroup, ARankThatEndsWellButOwesItsShardIsNamed) {
  relay_.OnEvent(0, Saved{});
  relay_.OnEvent(1, Exited{Exit::kCompleted});
  EXPECT_EQ(Failure(), "rank 1 ended before it had saved step 1");
}

TEST_F(SavingGroup, TheTimeOutCountsFromTheFirstShard) {
  const double timeout_s = GroupRules().timeout_s;
  relay_.SetTime(5 * timeout_s);
  relay_.OnEvent(1, Saved{});
  relay_.SetTime(6 * timeout_s - 1);
  EXPECT_TRUE(sent_.empty());
  relay_.SetTime(6 * timeout_s);
  EXPECT_THAT(Failure(), testing::StartsWith("rank 0 had not saved step 1"));
}

TEST_F(SavingGroup, ASuspensionStartsTheTimeOutAnew) {
  const double timeout_s = rules_.group->timeout_s;
  relay_.OnEvent(0, Saved{});
  relay_.SetTime(timeout_s - 1);
  relay_.OnSuspension();
  relay_.SetTime(2 * timeout_s - 2);
  EXPECT_TRUE(sent_.empty());
  relay_.SetTime(2 * timeout_s);
  EXPECT_THAT(Failure(), testing::StartsWith("rank 1 had not saved"));
}

TEST_F(SavingGroup, AFailureRightAfterASuspensionSpendsNoRetry) {
  relay_.OnSuspension();
  relay_.OnEvent(0, Exited{Exit::kFailed, "timed out"});
  relay_.OnEvent(1, Exited{Exit::kLeft});
  EXPECT_EQ(std::get<Exited>(relay_.TakeEvent().value()).exit, Exit::kLost);
}

TEST_F(SavingGroup, ShardsThatWereNeverJoinedAreNoCheckpoint) {
  for (const int rank : {0, 1}) relay_.OnEvent(rank, Saved{});
  EXPECT_THAT(Failure(), testing::HasSubstr("not joined"));
}

TEST_F(SavingGroup, ALastSaveOutlivesTheNodeOfARankThatHasDoneItsPart) {
  relay_.OnCommand(Halt{.save = true});
  relay_.OnEvent(1, Saved{});
  sent_.clear();
  relay_.OnEvent(1, Exited{Exit::kLost});
  EXPECT_TRUE(sent_.empty());
  relay_.OnEvent(0, whole_);
  EXPECT_TRUE(CoreHears<Saved>());
}

TEST_F(SavingGroup, AShardCountsThoughItsRankHasDiedSince) {
  relay_.OnEvent(1, Saved{});
  relay_.OnEvent(1, Exited{Exit::kFailed, "killed"});
  relay_.OnEvent(0, whole_);
  EXPECT_TRUE(CoreHears<Saved>());
}

TEST_F(SavingGroup, AHaltDuringTheSaveEndsTheRanksOnceItIsWhole) {
  relay_.OnEvent(1, Saved{});
  relay_.OnCommand(Halt{.save = true});
  sent_.clear();
  relay_.OnEvent(0, whole_);
  EXPECT_THAT(RanksSent<Halt>(), testing::ElementsAre(0, 1));
  for (const Command& command : sent_)
    EXPECT_FALSE(std::get<Halt>(command.what).save);
}

}  // namespace
}  // namespace tune::internal
