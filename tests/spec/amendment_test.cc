#include "spec/amendment.h"

#include <gmock/gmock.h>

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "spec/reading.h"
#include "spec/rerun.h"

namespace tune::internal {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

Spec Amended(const std::string& first, const std::string& second) {
  return SpecWith(second, SpecWith(first).stored, /*amend=*/true);
}

TEST(Amendment, IsOfferedOnlyWhereItWouldBeAccepted) {
  const auto refusal = [](const std::string& second) {
    return RefusalOf([&] { SpecWith(second, SpecWith("{}").stored); });
  };
  EXPECT_THAT(refusal(R"({"searcher": "tpe"})"), HasSubstr("add --amend"));
  EXPECT_THAT(refusal(R"({"searcher": "tpe", "mode": "max"})"),
              Not(HasSubstr("add --amend")));
}

TEST(Amendment, RefusesWhatCannotBeSoundWithTheReason) {
  const std::string refusal = RefusalOf(
      [] { Amended("{}", R"({"searcher": "tpe", "metric": "other"})"); });
  EXPECT_THAT(refusal, HasSubstr("cannot change `metric`, as the trials"));
  EXPECT_THAT(refusal, Not(HasSubstr("searcher")));
  EXPECT_THAT(RefusalOf([] { Amended(R"({"seed": 1})", R"({"seed": 2})"); }),
              HasSubstr("were drawn from it"));
  Json replay = SpecWith("{}").stored;
  replay["scheduler"]["type"] = "pbt_replay";
  EXPECT_THAT(RefusalOf([&] { SpecWith("{}", replay, /*amend=*/true); }),
              HasSubstr("one schedule"));
}

TEST(Amendment, IsWhatAPlainRerunWouldRefuse) {
  const Json before = SpecWith(R"({"seed": 1})").stored;
  const auto keys = [&](const std::string& second) {
    return AmendedKeys(before, SpecWith(second, before, /*amend=*/true));
  };
  EXPECT_THAT(keys(R"({"num_samples": 5, "constraints": ["{x} < 1"]})"),
              ElementsAre());
  EXPECT_THAT(keys(R"({"config": {"x": {"grid_search": [0, 1]}},
                       "constraints": ["{x} < 1"], "scheduler": "asha"})"),
              ElementsAre("config", "scheduler", "constraints"));
}

TEST(Amendment, LeavesPausedTrialsToASchedulerThatKnowsThem) {
  const auto strands = [](const std::string& scheduler) {
    const std::string first =
        R"({"scheduler": {"type": "asha", "promote": true, "max_t": 9}})";
    return StrandsPausedTrials(
        SpecWith(first).stored,
        Amended(first, R"({"scheduler": )" + scheduler + "}"));
  };
  EXPECT_TRUE(strands(R"("fifo")"));
  EXPECT_TRUE(strands(R"("hyperband")"));
  EXPECT_TRUE(strands(R"({"type": "asha", "max_t": 9})"));
  EXPECT_FALSE(strands(R"({"type": "asha", "promote": true, "max_t": 4})"));
}

TEST(Amendment, RandomDrawsAvoidTheOldConfigs) {
  Plan plan = *SpecWith(R"({"config": {"x": {"randint": [0, 4]}}})").plan;
  std::vector<ConfigPtr> old;
  for (const int x : {0, 1, 2, 3}) {
    old.push_back(std::make_shared<const Config>(Json{{"x", x}, {"gone", 1}}));
    if (x == 1) plan.Avoid(old);
  }
  std::set<int> drawn;
  for (TrialId id = 2; id < 60; ++id)
    drawn.insert(plan.Create(id, nullptr)->config->at("x").get<int>());
  EXPECT_THAT(drawn, ElementsAre(2, 3));
  plan.Avoid(old);
  EXPECT_TRUE(plan.Create(4, nullptr));
}

}  // namespace
}  // namespace tune::internal
