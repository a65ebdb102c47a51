// The keys that stand beside a distribution, and grids over ranges.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <string>

#include "space/match.h"
#include "space/spaces.h"
#include "space/spelling.h"

namespace tune::internal {
namespace {

Space FormOf(const std::string& form) {
  return SpaceOf(R"({"x": )" + form + "}").children[0];
}

TEST(OptionsTest, SteppedFormsGiveTheirValuesWithTheirOdds) {
  using Shares = std::map<std::string, double>;
  for (const auto& [text, shares] : std::map<std::string, Shares>{
           {R"({"uniform": [0, 1], "round": 0.5})",
            {{"0.0", 0.25}, {"0.5", 0.5}, {"1.0", 0.25}}},
           {R"({"uniform": [2, 10], "round": 5})",
            {{"0", 0.0625}, {"5", 0.625}, {"10", 0.3125}}},
           {R"({"uniform": [2, 9], "round": 5.0, "clip": true})",
            {{"2.0", 0.0714}, {"5.0", 0.7143}, {"9.0", 0.2143}}},
           {R"({"uniform": [0.5, 2.5], "round": 1})", {{"1", 0.5}, {"2", 0.5}}},
           {R"({"loguniform": [1, 20], "round": 10})",
            {{"0", 0.5372}, {"10", 0.3667}, {"20", 0.096}}},
           {R"({"randn": [0, 0.3], "round": 1})",
            {{"-1", 0.0478}, {"0", 0.9044}, {"1", 0.0478}}},
           {R"({"randn": [0, 0.2], "log": true, "round": 1})",
            {{"0", 0.0003}, {"1", 0.9784}, {"2", 0.0213}}},
           {R"({"uniform": [0, 1], "beta": [2, 1], "round": 1})",
            {{"0", 0.25}, {"1", 0.75}}},
           {R"({"qrandint": [1, 9, 3], "from_low": true})",
            {{"1", 0.333}, {"4", 0.333}, {"7", 0.333}}},
           {R"({"quniform": [-0.35, 0.3, 0.3], "from_low": true})",
            {{"-0.35", 0.333}, {"-0.05", 0.333}, {"0.25", 0.333}}},
           {R"({"quniform": [100, 100.3, 0.3], "from_low": true})",
            {{"100.0", 0.5}, {"100.3", 0.5}}},
           {R"({"quniform": [1.0, 3, 2], "from_low": true})",
            {{"1.0", 0.5}, {"3.0", 0.5}}},
           {R"({"quniform": [16, 32, 16.0]})", {{"16", 0.5}, {"32", 0.5}}},
           {R"({"choice": ["a", 1, 1.0], "weights": [6, 3, 1]})",
            {{"\"a\"", 0.6}, {"1", 0.3}, {"1.0", 0.1}}}}) {
    constexpr int kTimes = 5000;
    const Space space = FormOf(text);
    Shares drawn;
    Shares spread;  // By even units, as the searchers pick.
    for (int i = 0; i < kTimes; ++i) {
      drawn[Dump(Sample(space, i))] += 1.0 / kTimes;
      if (!space.number || i % 10 != 0) continue;
      const Distribution& number = *space.number;
      const Json value = number.Nearest(number.FromUnit((i + 5.0) / kTimes));
      spread[Dump(value)] += 10.0 / kTimes;
      ASSERT_EQ(number.Nearest(number.FromUnit(number.ToUnit(value))), value);
    }
    for (const auto& [value, share] : shares) {
      EXPECT_NEAR(drawn[value], share, 0.025) << text << value;
      EXPECT_NEAR(space.number ? spread[value] : share, share, 0.004) << text;
    }
    EXPECT_EQ(drawn.size(), shares.size()) << text;
  }
}

// The quantiles are SciPy's.
TEST(OptionsTest, LogNormalAndBetaHaveTheirQuantiles) {
  for (const auto& [text, lower_quartile] : std::map<std::string, double>{
           {R"({"randn": [-2, 3], "log": true})", 0.017891},
           {R"({"uniform": [0, 1], "beta": [2, 5]})", 0.161163},
           {R"({"uniform": [10, 20], "beta": [0.5, 0.5]})", 11.464466},
           {R"({"uniform": [0, 1], "beta": [0.02, 1]})", 7.888609e-31},
           {R"({"uniform": [0, 1], "beta": [900, 900]})", 0.492050}}) {
    const Distribution number = *FormOf(text).number;
    EXPECT_NEAR(number.FromUnit(0.25) / lower_quartile, 1, 1e-4) << text;
    EXPECT_NEAR(number.ToUnit(number.FromUnit(0.9)), 0.9, 1e-9) << text;
    Random random(1);
    int below = 0;
    for (int i = 0; i < 2000; ++i)
      below += number.Sample(random) < lower_quartile ? 1 : 0;
    EXPECT_NEAR(below, 500, 60) << text;
  }
}

TEST(OptionsTest, AGridWalksASteppedRange) {
  const Space space = FormOf(
      R"({"grid_search": {"quniform": [0.1, 1, 0.3], "from_low": true}})");
  Json values;
  for (int64_t cell = 0; cell < GridSize(space); ++cell)
    values.push_back(Sample(space, 0, cell));
  EXPECT_EQ(Dump(values), "[0.1,0.4,0.7,1.0]");
  EXPECT_EQ(DescribeParameters(space)[0].range,
            "each of 0.1 <= x <= 1 in steps of 0.3 (4 values)");
}

TEST(OptionsTest, BadOptionsAreRefused) {
  for (const auto& [text, message] : std::map<std::string, std::string>{
           {R"({"choice": [1, 2], "weights": [1]})", "2 weights"},
           {R"({"choice": [1, 2], "weights": [1, 0]})", "a number above 0"},
           {R"({"choice": [1, 2], "weights": [1e308, 1e308]})", "vanishingly"},
           {R"({"choice": [{"grid_search": [1, 2]}], "weights": [1]})",
            "is not drawn"},
           {R"({"uniform": [0, 1], "clip": true})", "it needs `round`"},
           {R"({"uniform": [0, 1], "round": 1e-30})", "2^53 steps"},
           {R"({"uniform": [0, 1], "beta": [0, 1]})", "a number from"},
           {R"({"randn": [1000, 1], "log": true})", "natural logarithm"},
           {R"({"randn": [0, 1], "clip": true})", "takes only round, log"},
           {R"({"grid_search": {"uniform": [0, 1]}})", "a stepped range"},
           {R"({"grid_search": {"randn": [], "round": 1}})", "a stepped range"},
           {R"({"grid_search": {"randint": [0, 99999]}})", "at most 10000"}}) {
    EXPECT_THAT(RefusalOf([&, &text = text] { FormOf(text); }),
                testing::HasSubstr(message));
  }
}

TEST(OptionsTest, WhatWasAConstantStaysOne) {
  const std::string config = R"({"choice": [1], "weights": [2],
      "a": {"beta": [0.9, 0.999]}, "b": {"exponential": 2, "round": 1}})";
  EXPECT_EQ(Sample(SpaceOf(config), 0), Parse(config));
}

TEST(SpellingTest, OneAndOnePointZeroAreTwoOptions) {
  const Space space = SpaceOf(R"({"x": {"grid_search": [1, 1.0, 2]}})");
  const auto cells = [&](const char* text) {
    return CellsOf(space, Parse(text));
  };
  EXPECT_THAT(cells(R"({"x": 1})"), testing::ElementsAre(0));
  EXPECT_THAT(cells(R"({"x": 1.0})"), testing::ElementsAre(1));
  EXPECT_THAT(cells(R"({"x": 2.0})"), testing::ElementsAre(2));
  EXPECT_FALSE(HasValuesOf(space, {{"x", 1}}, {{"x", 1.0}}));
  EXPECT_TRUE(HasValuesOf(space, {{"x", 2}}, {{"x", 2.0}}));
}

TEST(SpellingTest, AConfigIsRespelledAsItsSpaceGivesIt) {
  const Space space = SpaceOf(R"({"a": {"quniform": [8, 64, 8]}, "b": [1000],
      "c": {"choice": [1, 1.0]}, "d": {"uniform": [0, 2]}})");
  const Json config = Parse(R"({"a": 16.0, "b": [1e3], "c": 1.0, "d": 1.0})");
  const char* expected = R"({"a":16,"b":[1000],"c":1.0,"d":1.0})";
  EXPECT_EQ(Dump(Respell(space, config)), expected);
  EXPECT_EQ(Dump(Sample(space, 0, 0, {.proposal = &config})), expected);
}

}  // namespace
}  // namespace tune::internal
