// The order in which the ranks of a group may save and go on.
#include "core/group_relay.h"

#include <gmock/gmock.h>

namespace tune::internal {
namespace {

// Two ranks that have reported a step, and have been asked to save.
class SavingGroup : public testing::Test {
 protected:
  SavingGroup() {
    const Reported report{.result = {.sequence = 1, .metrics_json = "{}"},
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
  relay_.OnEvent(0, Saved{});
  EXPECT_TRUE(CoreHears<Saved>());
  EXPECT_TRUE(sent_.empty());
  relay_.OnCommand(Durable{});
  EXPECT_THAT(RanksSent<Durable>(), testing::ElementsAre(0, 1));
}

TEST_F(SavingGroup, ARankThatWaitsForAShardIsEndedWhenItsPeerDies) {
  relay_.OnEvent(1, Saved{});
  relay_.OnEvent(0, Exited{Exit::kFailed, "killed"});
  EXPECT_THAT(RanksSent<Halt>(), testing::ElementsAre(1));
  relay_.OnEvent(1, Exited{Exit::kLeft});
  EXPECT_TRUE(CoreHears<Exited>());
}

TEST_F(SavingGroup, AShardCountsThoughItsRankHasDiedSince) {
  relay_.OnEvent(1, Saved{});
  relay_.OnEvent(1, Exited{Exit::kFailed, "killed"});
  relay_.OnEvent(0, Saved{});
  EXPECT_TRUE(CoreHears<Saved>());
}

TEST_F(SavingGroup, AHaltDuringTheSaveEndsTheRanksOnceItIsWhole) {
  relay_.OnEvent(1, Saved{});
  relay_.OnCommand(Halt{.save = true});
  sent_.clear();
  relay_.OnEvent(0, Saved{});
  EXPECT_THAT(RanksSent<Halt>(), testing::ElementsAre(0, 1));
  for (const Command& command : sent_)
    EXPECT_FALSE(std::get<Halt>(command.what).save);
}

}  // namespace
}  // namespace tune::internal
