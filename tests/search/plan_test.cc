#include "search/plan.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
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

constexpr const char* kTwoByTwo =
    R"({"a": {"grid_search": [0, 1]}, "b": {"grid_search": [0, 1]}})";

TEST(PlanTest, APointInAGridRunsFirstAndEachCellOnce) {
  const Plan one = PlanOf(kTwoByTwo, R"([{"a": 1, "b": 1}])");
  EXPECT_EQ(CellsOf(one, 1), "1,1 0,0 1,0 0,1");
  EXPECT_EQ(CellsOf(one, 2), "1,1 0,0 1,0 0,1");
  EXPECT_EQ(CellsOf(one, 3), "1,1 0,0 1,0 0,1 0,0 1,0 0,1 1,1");
  EXPECT_EQ(CellsOf(PlanOf(kTwoByTwo, R"([{"a": 1}, {"b": 1}])"), 2),
            "1,0 1,1 0,1 0,0");
  EXPECT_EQ(CellsOf(PlanOf(kTwoByTwo, R"([{"a": 5, "b": 0}])"), 1),
            "5,0 0,0 1,0 0,1 1,1");
}

TEST(PlanTest, PointsTellOneFromOnePointZero) {
  const Plan plan = PlanOf(R"({"a": {"grid_search": [1, 1.0, 2]}, "b": 0})",
                           R"([{"a": 1.0}, {"a": 1}])");
  EXPECT_EQ(CellsOf(plan, 2), "1.0,0 1,0 2,0");
}

TEST(PlanTest, APointThatFixesNoGridKeyIsASampleOfItsOwn) {
  const Plan plan = PlanOf(kTwoByThree, R"([{"x": 0.5}])");
  EXPECT_EQ(plan.TrialCount(1), 6);
  EXPECT_EQ(plan.TrialCount(2), 12);
}

// Resumes after `trials`, and creates the rest or `most` more.
std::vector<ConfigPtr> Continue(Plan plan, int64_t samples,
                                std::vector<ConfigPtr> trials = {},
                                int most = 1000) {
  const auto count = plan.ResumeAfter(trials, plan.TrialCount(samples));
  while (most-- > 0 && std::ssize(trials) < count) {
    trials.push_back(std::make_shared<const Config>(
        Parse(Dump(*plan.Create(std::ssize(trials), nullptr)->config))));
  }
  return trials;
}

std::string Show(const std::vector<ConfigPtr>& trials) {
  Strings texts;
  for (const ConfigPtr& config : trials) {
    Strings values;
    for (const Json& value : *config) values.push_back(Dump(value));
    texts.push_back(Join(values, ","));
  }
  return Join(texts, " ");
}

TEST(PlanTest, APointAddedOnARerunComesNextEvenIfNoSampleIsLeft) {
  constexpr const char* kLine = R"({"x": {"uniform": [0, 1]}})";
  const auto before = Continue(PlanOf(kLine), 3);
  const Plan plan = PlanOf(kLine, R"([{"x": 0.125}])");
  for (const int samples : {3, 5}) {
    const auto after = Continue(plan, samples, before);
    ASSERT_EQ(after.size(), std::max(4, samples));
    EXPECT_EQ(after[3]->at("x"), 0.125);
    EXPECT_EQ(Continue(plan, samples, after).size(), after.size());
  }
}

TEST(PlanTest, AGridWhoseCellsChangedRunsEachThatIsLeftOnce) {
  const auto before =
      Continue(PlanOf(kTwoByTwo, "[]", R"(["{a} <= {b}"])"), 1, {}, 2);
  ASSERT_EQ(Show(before), "0,0 0,1");
  EXPECT_EQ(Show(Continue(PlanOf(kTwoByTwo), 1, before)), "0,0 0,1 1,0 1,1");
  EXPECT_EQ(Show(Continue(PlanOf(kTwoByTwo, "[]", R"(["{a} + {b} > 0"])"), 1,
                          before)),
            "0,0 0,1 1,0 1,1");
  EXPECT_EQ(Show(Continue(
                PlanOf(kTwoByTwo, R"([{"a": 1, "b": 1}, {"a": 0, "b": 1}])"), 2,
                before)),
            "0,0 0,1 1,1 1,0");
}

TEST(PlanTest, ResumingAfterEveryTrialChangesNothing) {
  // Cells that no config tells apart, and values that the record spells out.
  Json config =
      Parse(R"({"a": {"grid_search": [1, 1, 2]}, "c": {"choice": [0, 1]},
      "b": {"grid_search": [{"uniform": [0, 2]}, {"uniform": [1, 3]},
          {"g": {"grid_search": [7, {"expr": "{a} + 6"}]}}]}})");
  config["d"]["grid_search"] = {INFINITY, NAN};
  const auto space =
      std::make_shared<const Space>(Space::Read(Field(config), {}));
  const auto before = Continue(Plan(space, {}, 1), 1, {}, 5);
  for (const char* points :
       {"[]", R"([{"a": 2}, {}, {"c": 1}, {"a": 9, "b": 0.5}, {"a": 2}])"}) {
    const Plan plan(space, Parse(points), 1);
    for (const auto& earlier : {std::vector<ConfigPtr>(), before}) {
      const int64_t samples = std::ssize(Parse(points)) + 2;
      const auto unbroken = Continue(plan, samples, earlier);
      for (size_t size = earlier.size(); size <= unbroken.size(); ++size) {
        const std::vector<ConfigPtr> kept(unbroken.begin(),
                                          unbroken.begin() + size);
        Plan resumed = plan;
        ASSERT_EQ(resumed.ResumeAfter(kept, plan.TrialCount(samples)),
                  std::ssize(unbroken))
            << points << size;
        if (size == unbroken.size()) break;
        ASSERT_EQ(Dump(*resumed.Create(size, nullptr)->config),
                  Dump(*unbroken[size]));
      }
    }
  }
}

TEST(PlanTest, APointOutsideItsRangeIsNamed) {
  EXPECT_THAT(
      WarnAboutPoints(Parse(R"([{"a": 1, "x": 1}, {"x": 7}, {"b": 5}])"),
                      SpaceOf(kTwoByThree)),
      testing::ElementsAre(
          HasSubstr("points_to_evaluate/1: x = 7 is outside its range in "
                    "`config` (0 <= x < 1)"),
          HasSubstr(
              "b = 5 is outside its range in `config` (each of 10, 20, 30)")));
}

}  // namespace
}  // namespace tune::internal
