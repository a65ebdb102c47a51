#include "space/distribution.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <map>

#include "space/spaces.h"

namespace tune::internal {
namespace {

using ::testing::HasSubstr;

constexpr int kDraws = 100'000;

Distribution DistributionOf(const std::string& text) {
  return *SpaceOf(text).number;
}

std::map<Json, int> Tally(const std::string& text) {
  const Distribution distribution = DistributionOf(text);
  Random random(1);
  std::map<Json, int> counts;
  for (int i = 0; i < kDraws; ++i) ++counts[distribution.Sample(random)];
  return counts;
}

std::string KeysOf(const std::map<Json, int>& counts) {
  Json keys;
  for (const auto& [value, count] : counts) keys.push_back(value);
  return Dump(keys);
}

TEST(DistributionTest, SteppedRangesGiveEveryValueEvenly) {
  for (const auto& [text, values] : std::map<std::string, std::string>{
           {R"({"qrandint": [1, 10, 3]})", "[3,6,9]"},
           {R"({"quniform": [0.3, 0.7, 0.1]})", "[0.3,0.4,0.5,0.6,0.7]"},
           {R"({"quniform": [-0.1, 0.15, 0.05]})",
            "[-0.1,-0.05,0.0,0.05,0.1,0.15]"},
           {R"({"randint": [-2, 2]})", "[-2,-1,0,1]"},
           {R"({"qrandint": [4, 4, 2]})", "[4]"}}) {
    const auto counts = Tally(text);
    EXPECT_EQ(KeysOf(counts), values);
    for (const auto& [value, count] : counts) {
      EXPECT_NEAR(count, 1.0 * kDraws / counts.size(), 700) << text;
    }
  }
}

TEST(DistributionTest, SteppedLogRangesGiveEveryValueAndFavourTheLow) {
  for (const auto& [text, values] : std::map<std::string, std::string>{
           {R"({"lograndint": [1, 6]})", "[1,2,3,4,5]"},
           {R"({"qlograndint": [2, 10, 2]})", "[2,4,6,8,10]"},
           {R"({"qloguniform": [0.1, 0.4, 0.1]})", "[0.1,0.2,0.3,0.4]"}}) {
    const auto counts = Tally(text);
    EXPECT_EQ(KeysOf(counts), values);
    EXPECT_GT(counts.begin()->second, 2 * counts.rbegin()->second) << text;
  }
}

TEST(DistributionTest, ContinuousDrawsStayInBoundsAndHaveTheirQuartiles) {
  struct Case {
    const char* text;
    double low, quartile, median, high;
  };
  for (const Case& one :
       {Case{R"({"uniform": [-1, 3]})", -1, 0, 1, 3},
        Case{R"({"uniform": [-1e308, 1e308]})", -1e308, -5e307, 0, 1e308},
        Case{R"({"loguniform": [1e-4, 1]})", 1e-4, 1e-3, 1e-2, 1},
        Case{R"({"randn": [5, 2]})", -20, 3.651, 5, 30},
        Case{R"({"exponential": 2})", 0, 0.5754, 1.3863, 100}}) {
    const Distribution distribution = DistributionOf(one.text);
    Random random(2);
    int below_quartile = 0;
    int below_median = 0;
    for (int i = 0; i < kDraws; ++i) {
      const auto value = distribution.Sample(random).get<double>();
      ASSERT_TRUE(value >= one.low && value < one.high) << one.text;
      below_quartile += value < one.quartile ? 1 : 0;
      below_median += value < one.median ? 1 : 0;
    }
    EXPECT_NEAR(below_quartile, kDraws / 4.0, 700) << one.text;
    EXPECT_NEAR(below_median, kDraws / 2.0, 700) << one.text;
    EXPECT_NEAR(distribution.ToUnit(one.quartile), 0.25, 1e-3) << one.text;
    EXPECT_NEAR(distribution.ToUnit(distribution.FromUnit(0.9)), 0.9, 1e-9);
  }
}

TEST(DistributionTest, EvenUnitsGiveSteppedValuesAsOftenAsDrawsDo) {
  for (const char* text :
       {R"({"lograndint": [1, 6]})", R"({"qloguniform": [0.1, 0.4, 0.1]})",
        R"({"qrandint": [-7, 10, 3]})"}) {
    const Distribution distribution = DistributionOf(text);
    std::map<Json, int> counts;
    for (int i = 0; i <= 1000; ++i) {
      ++counts[distribution.Nearest(distribution.FromUnit(i / 1000.0))];
    }
    for (const auto& [value, count] : Tally(text)) {
      EXPECT_NEAR(counts[value], count / 100.0, 8) << text;
      EXPECT_EQ(distribution.Nearest(distribution.FromUnit(
                    distribution.ToUnit(value.get<double>()))),
                value);
    }
  }
}

TEST(DistributionTest, BadRangesAreRefused) {
  for (const auto& [text, message] : std::map<std::string, std::string>{
           {R"({"loguniform": [0, 1]})", "a log range cannot reach 0"},
           {R"({"uniform": [2, 1]})", "a low end below the high end"},
           {R"({"randint": [1, 1]})", "which is excluded"},
           {R"({"randint": [0.5, 3]})", "a whole number"},
           {R"({"uniform": [1]})", "[low, high]"},
           {R"({"quniform": [0, 1, 0]})", "a number above 0"},
           {R"({"qrandint": [1, 2, 5]})", "holds a multiple of the step"},
           {R"({"quniform": [0, 1, 1e-30]})", "within 2^53 steps"},
           {R"({"qrandint": [0, 9, 9223372036854775807]})", "below 2^53"},
           {R"({"randn": [0, -1]})", "a number above 0"},
           {R"({"choice": []})", "at least one value"}}) {
    EXPECT_THAT(RefusalOfSpace(R"({"x": )" + text + "}"),
                testing::AllOf(HasSubstr("config/x"), HasSubstr(message)));
  }
}

TEST(DistributionTest, DescriptionsShowTheTrueEnds) {
  EXPECT_EQ(DistributionOf(R"({"qrandint": [1, 10, 3]})").Describe(),
            "3 <= x <= 9 in steps of 3 (3 values)");
  EXPECT_EQ(DistributionOf(R"({"loguniform": ["1e-3", 1]})").Describe(),
            "0.001 <= x < 1, log scale");
}

}  // namespace
}  // namespace tune::internal
