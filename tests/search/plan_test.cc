#include "search/plan.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "space/spaces.h"

namespace tune::internal {
namespace {

using ::testing::HasSubstr;

constexpr const char* kTwoByThree = R"({"a": {"grid_search": [1, 2]},
    "b": {"grid_search": [10, 20, 30]}, "x": {"uniform": [0, 1]}})";

Plan PlanOf(const char* config, const char* points = "[]",
            const char* constraints = "[]", uint64_t seed = 1) {
  return {std::make_shared<const Space>(SpaceOf(config, constraints)),
          Parse(points), seed};
}

// "a,b" of each trial.
std::string CellsOf(const Plan& plan, int64_t samples) {
  Strings cells;
  for (TrialId trial = 0; trial < plan.TrialCount(samples); ++trial) {
    const Config config = *plan.Create(trial, nullptr)->config;
    cells.push_back(Dump(config["a"]) + "," + Dump(config["b"]));
  }
  return Join(cells, " ");
}

class Proposes : public Searcher {
 public:
  explicit Proposes(std::function<Config(const Query&)> propose)
      : propose_(std::move(propose)) {}
  void Observe(const Fact& /*fact*/) override {}
  std::optional<Config> Propose(const Query& query) const override {
    return propose_(query);
  }

 private:
  std::function<Config(const Query&)> propose_;
};

TEST(PlanTest, EachSampleWalksTheGridWithFreshDraws) {
  const Plan plan = PlanOf(kTwoByThree);
  EXPECT_EQ(CellsOf(plan, 2),
            "1,10 2,10 1,20 2,20 1,30 2,30 1,10 2,10 1,20 2,20 1,30 2,30");
  std::set<Json> draws;
  for (TrialId trial = 0; trial < 12; ++trial) {
    draws.insert(plan.Create(trial, nullptr)->config->at("x"));
  }
  EXPECT_EQ(draws.size(), 12);
  EXPECT_EQ(plan.TrialCount(INT64_MAX), INT64_MAX);
}

TEST(PlanTest, ATrialDependsOnlyOnTheSeedAndItsNumber) {
  const Plan plan = PlanOf(kTwoByThree);
  for (TrialId trial = 0; trial < 7; ++trial) plan.Create(trial, nullptr);
  const TrialCreated in_order = *plan.Create(7, nullptr);
  const TrialCreated alone = *PlanOf(kTwoByThree).Create(7, nullptr);
  EXPECT_EQ(*alone.config, *in_order.config);
  EXPECT_EQ(alone.seed, in_order.seed);
  const TrialCreated other =
      *PlanOf(kTwoByThree, "[]", "[]", 2).Create(7, nullptr);
  EXPECT_NE(*other.config, *alone.config);
  EXPECT_NE(other.seed, alone.seed);
}

TEST(PlanTest, PointsComeFirstAndCrossTheGridKeysThatTheyLeaveOpen) {
  const Plan plan = PlanOf(kTwoByThree, R"([{"b": 5, "x": 7}])");
  EXPECT_EQ(CellsOf(plan, 2), "1,5 2,5 1,10 2,10 1,20 2,20 1,30 2,30");
  EXPECT_EQ(plan.Create(1, nullptr)->config->at("x"), 7);
}

TEST(PlanTest, ConstraintsRemoveCellsAndRedrawTheRest) {
  const Plan plan =
      PlanOf(kTwoByThree, "[]", R"(["{a} * {b} <= 30", "{x} < 0.05"])");
  EXPECT_EQ(CellsOf(plan, 1), "1,10 2,10 1,20 1,30");
  for (TrialId trial = 0; trial < 20; ++trial) {
    EXPECT_LT(plan.Create(trial, nullptr)->config->at("x"), 0.05);
  }
}

TEST(PlanTest, ConstraintsThatRuleOutAPointOrEverythingAreRefused) {
  EXPECT_THAT(RefusalOf([] {
                PlanOf(R"({"a": {"grid_search": [1, 2]}})", "[]",
                       R"(["{a} > 2"])");
              }),
              HasSubstr("no config meets them"));
  EXPECT_THAT(RefusalOf([] {
                PlanOf(R"({"a": {"randint": [0, 9]}})", R"([{"a": 1}])",
                       R"(["{a} > 2"])");
              }),
              HasSubstr(R"({"a":1} breaks the constraints)"));
}

TEST(PlanTest, AUsersSearcherIsAskedAgainUntilItMeetsTheConstraints) {
  const Plan plan = PlanOf(kTwoByThree, "[]", R"(["{x} < 0.1"])");
  const Proposes drawing([](const Query& query) {
    return Config{{"x", Random(query.seed).Unit()}, {"a", 99}};
  });
  const Config config = *plan.Create(1, &drawing)->config;
  EXPECT_LT(config["x"], 0.1);
  EXPECT_EQ(config["a"], 2);
  const Proposes stubborn([](const Query&) { return Config{{"x", 1}}; });
  EXPECT_THAT(
      [&] { plan.Create(0, &stubborn); },
      testing::ThrowsMessage<Error>(HasSubstr("broke the constraints")));
  const Proposes confused([](const Query&) { return Config(3); });
  EXPECT_THAT([&] { plan.Create(0, &confused); },
              testing::ThrowsMessage<Error>(HasSubstr("no object")));
}

}  // namespace
}  // namespace tune::internal
