#include "space/space.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <set>

#include "space/match.h"
#include "space/spaces.h"

namespace tune::internal {
namespace {

using ::testing::HasSubstr;

TEST(SpaceTest, AGridOverBranchesAddsTheirCellsAndOmitsInactiveKeys) {
  const Space space = SpaceOf(R"({"optimizer": {"grid_search": [
      {"kind": "sgd", "momentum": {"grid_search": [0, 0.5, 0.9]}},
      {"kind": "adam", "beta": {"grid_search": [0.9, 0.99]}}]}})");
  ASSERT_EQ(GridSize(space), 5);
  Json all;
  for (int cell = 0; cell < 5; ++cell) {
    all.push_back(Sample(space, 0, cell)["optimizer"]);
  }
  EXPECT_EQ(all, Parse(R"([{"kind": "sgd", "momentum": 0},
      {"kind": "sgd", "momentum": 0.5}, {"kind": "sgd", "momentum": 0.9},
      {"kind": "adam", "beta": 0.9}, {"kind": "adam", "beta": 0.99}])"));
}

TEST(SpaceTest, AChoiceIsEven) {
  const Space space = SpaceOf(R"({"choice": ["a", null, [1, 2]]})");
  std::map<std::string, int> counts;
  for (int seed = 0; seed < 100'000; ++seed)
    ++counts[Dump(Sample(space, seed))];
  ASSERT_EQ(counts.size(), 3);
  for (const auto& [value, count] : counts) EXPECT_NEAR(count, 33'333, 700);
}

TEST(SpaceTest, ANewParameterShiftsNoOthersDraw) {
  EXPECT_EQ(Sample(SpaceOf(R"({"b": {"uniform": [0, 1]}})"), 7)["b"],
            Sample(SpaceOf(R"({"a": {"randn": []}, "b": {"uniform": [0, 1]}})"),
                   7)["b"]);
}

TEST(SpaceTest, AHugeGridSaturates) {
  Json config;
  for (int i = 0; i < 70; ++i) {
    config[std::to_string(i)] = {{"grid_search", {0, 1}}};
  }
  const Space space = SpaceOf(Dump(config));
  EXPECT_EQ(GridSize(space), INT64_MAX);
  EXPECT_EQ(Sample(space, 0, 1)["0"], 1);
}

TEST(SpaceTest, AProposalYieldsToGridsEvenInsideAList) {
  const Space space = SpaceOf(
      R"({"sizes": [{"grid_search": [1, 2]}, {"randint": [0, 1000]}]})");
  const Json proposal = Parse(R"({"sizes": [1, 77], "own": true})");
  EXPECT_EQ(Sample(space, 0, 1, {.proposal = &proposal}),
            Parse(R"({"sizes": [2, 77], "own": true})"));
}

TEST(SpaceTest, AValueGoesToTheBranchThatFitsItBest) {
  const Space space = SpaceOf(R"({"choice": [{"a": 1, "b": {"randn": []}},
      {"a": 1}, {"uniform": [0, 1]}, {"uniform": [5, 6]}, 9]})");
  const auto index = [&](const char* text) {
    return BranchFor(space, Parse(text)) - space.children.data();
  };
  EXPECT_EQ(index(R"({"a": 1})"), 1);
  EXPECT_EQ(index(R"({"b": 3})"), 0);
  EXPECT_EQ(index("5.5"), 3);
  EXPECT_EQ(index("9"), 4);
  EXPECT_EQ(BranchFor(space, "other"), nullptr);
}

TEST(SpaceTest, AssemblingWhatWasDissectedGivesTheConfigBack) {
  const Space space = SpaceOf(R"({"n": {"randint": [1, 5]},
      "list": [{"uniform": [0, 1]}, {"ordinal": ["s", "m"]}],
      "m": {"choice": [{"expr": "{n} * 10"}, {"expr": "-{n}"}, 7]},
      "o": {"choice": [null, {"x": {"qloguniform": [1, 9, 0.5]}}]}})");
  for (int seed = 0; seed < 50; ++seed) {
    const Json config = Sample(space, seed);
    std::map<const Space*, double> picks;
    ASSERT_TRUE(VisitValues(
        space, config,
        [&](const Space& node, double value) { picks[&node] = value; }));
    EXPECT_EQ(Assemble(space, 999,
                       [&](const Space& node) { return picks.at(&node); }),
              config);
    EXPECT_EQ(Sample(space, 999, 0, {.proposal = &config}), config);
  }
}

TEST(SpaceTest, NearMissesAndOtherToolsFormsAreRefusedWithOurs) {
  for (const auto& [text, ours] : std::map<std::string, std::string>{
           {R"({"log_uniform": [1, 2]})", R"({"loguniform":[1,2]})"},
           {R"({"unifrom": [1, 2]})", R"({"uniform":[1,2]})"},
           {R"({"choices": [1, 2]})", R"({"choice":[1,2]})"},
           {R"({"grid": [1, 2]})", R"({"grid_search":[1,2]})"},
           {R"({"uniform": [1, 2], "log": true})", R"({"loguniform":[1,2]})"},
           {R"({"min": 0.1, "max": 2})", R"({"uniform":[0.1,2]})"},
           {R"({"min": 1, "max": 8})", "qrandint gives whole numbers"},
           {R"({"low": 0.1, "high": 2, "log": true})",
            R"({"loguniform":[0.1,2]})"},
           {R"({"values": [1, 2]})", R"({"choice":[1,2]})"},
           {R"({"_type": "choice", "_value": [1]})", R"({"choice":[1]})"}}) {
    EXPECT_THAT(RefusalOfSpace(R"({"x": )" + text + "}"), HasSubstr(ours));
  }
  EXPECT_THAT(RefusalOfSpace(R"({"x": {"$ref": 1}})"), HasSubstr("reserved"));
}

TEST(SpaceTest, ConstAndOrdinaryObjectsStayAsTheyAre) {
  EXPECT_EQ(Sample(SpaceOf(R"({"min": 1, "max": 2, "net": {"layers": [1, 2]},
                               "x": {"const": {"uniform": [0, 1]}}})"),
                   0),
            Parse(R"({"min": 1, "max": 2, "net": {"layers": [1, 2]},
                      "x": {"uniform": [0, 1]}})"));
}

TEST(SpaceTest, APointMustFitTheSpace) {
  const Space space = SpaceOf(R"({"lr": {"uniform": [0, 1]},
      "twice": {"expr": "2 * {lr}"}, "o": {"choice": [{"kind": "a"}]}})");
  const auto refusal = [&](const char* text) {
    const Json point = Parse(text);
    return RefusalOf([&] { CheckPoint(space, Field(point, "point")); });
  };
  EXPECT_EQ(refusal(R"({"lr": 5})"), "(accepted)");
  EXPECT_THAT(refusal(R"({"lrr": 1})"), HasSubstr(R"(did you mean "lr")"));
  EXPECT_THAT(refusal(R"({"lr": "x"})"), HasSubstr("a number"));
  EXPECT_THAT(refusal(R"({"twice": 1})"), HasSubstr("a formula gives"));
  EXPECT_THAT(refusal(R"({"o": {"kind": "b"}})"),
              HasSubstr("one of the options"));
}

TEST(SpaceTest, ParametersAreDescribedWithTheirConditions) {
  Strings lines;
  for (const ParameterInfo& parameter : DescribeParameters(SpaceOf(
           R"({"e": {"expr": "{n} + 1"}, "n": 3, "o": {"choice": [
               {"kind": "adam"}, {"kind": "sgd", "m": {"uniform": [0, 1]}}]}})"))) {
    lines.push_back(parameter.path + ": " + parameter.range);
  }
  EXPECT_THAT(lines, testing::ElementsAre(
                         R"(e: the formula "{n} + 1")", "n: 3",
                         R"(o: one of {"kind":"adam"}, {kind="sgd", ...})",
                         R"(o/m: 0 <= x < 1, with {kind="sgd", ...})"));
}

}  // namespace
}  // namespace tune::internal
