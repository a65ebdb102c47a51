#include "search/feasible.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "search/campaign.h"

namespace tune::internal {
namespace {

// Parameters w0, w1 and so on, with a constraint on their sum.
Campaign::Setup Weights(int count, const char* range, const char* condition) {
  Json config;
  Strings names;
  for (int i = 0; i < count; ++i) {
    config["w" + std::to_string(i)] = Parse(range);
    names.push_back("{w" + std::to_string(i) + "}");
  }
  return {Dump(config), Dump(Json::array({Join(names, " + ") + condition}))};
}

Encoding EncodingOf(const Campaign::Setup& setup) {
  return Encoding(
      std::make_shared<const Space>(SpaceOf(setup.config, setup.constraints)));
}

constexpr const char* kUnitRange = R"({"uniform": [0, 1]})";

TEST(FeasibleRegionTest, DrawsAreEvenOverASimplex) {
  constexpr int kDraws = 40;
  const Encoding encoding = EncodingOf(Weights(4, kUnitRange, " <= 0.01"));
  // Under even draws, these transforms of the sum and of a weight are even.
  std::vector<double> of_sum;
  std::vector<double> of_weight;
  for (int seed = 0; seed < kDraws; ++seed) {
    const Json config = FeasibleRegion(encoding, 0).Draw(seed).value();
    const std::vector<double> weights(config.begin(), config.end());
    of_sum.push_back(
        std::pow(100 * std::reduce(weights.begin(), weights.end()), 4));
    of_weight.push_back(std::pow(1 - 100 * weights[0], 4));
  }
  for (std::vector<double>& shares : {std::ref(of_sum), std::ref(of_weight)}) {
    std::ranges::sort(shares);
    EXPECT_LE(shares.back(), 1);
    // Kolmogorov and Smirnov's bound, at 1%.
    for (int i = 0; i < kDraws; ++i)
      EXPECT_NEAR(shares[i], (i + 0.5) / kDraws, 0.25);
  }
}

TEST(FeasibleRegionTest, ReachesSeparatePartsAndKeepsToTheCellAndThePoint) {
  const Encoding encoding = EncodingOf({R"({"g": {"grid_search": [1, 2]},
      "x": {"uniform": [-5, 5]}, "y": {"uniform": [0, 1]}})",
                                        R"(["abs(abs({x}) - {g}) < 1e-6"])"});
  const Json point = {{"y", 7}};
  const FeasibleRegion region(encoding, 1, &point);
  EXPECT_EQ(region.Measure(2000), FeasibleRegion::Extent::kNarrow);
  std::set<double> parts;
  for (int seed = 0; seed < 8; ++seed) {
    const Json config = region.Draw(seed).value();
    EXPECT_EQ(config["y"], 7);
    parts.insert(std::round(config["x"].get<double>()));
  }
  EXPECT_EQ(parts, (std::set<double>{-2, 2}));
  EXPECT_EQ(region.Draw(3), region.Draw(3));
}

TEST(FeasibleRegionTest, AnEqualityHasSolutionsInStepsButNoneInRealNumbers) {
  const Encoding real = EncodingOf(Weights(3, kUnitRange, " == 1"));
  EXPECT_EQ(FeasibleRegion(real, 0).Measure(2000),
            FeasibleRegion::Extent::kEmpty);
  const Encoding stepped =
      EncodingOf(Weights(5, R"({"quniform": [0, 1, 0.01]})", " == 0.1"));
  std::set<Json> configs;
  for (int seed = 0; seed < 4; ++seed) {
    const Json config = FeasibleRegion(stepped, 0).Draw(seed).value();
    EXPECT_TRUE(Admits(stepped.space(), config));
    configs.insert(config);
  }
  EXPECT_EQ(configs.size(), 4);
}

TEST(NarrowConstraintTest, EverySearcherSamplesInside) {
  for (const std::string& searcher : SearcherNames()) {
    Campaign campaign(searcher, {kSquare, R"(["{x} + {y} <= 1e-4"])"});
    campaign.Run(12, Bowl);
    const std::set<Config> configs(campaign.configs().begin(),
                                   campaign.configs().end());
    EXPECT_EQ(configs.size(), 12) << searcher;
    for (const Config& config : configs)
      EXPECT_TRUE(Admits(campaign.space(), config)) << searcher << config;
  }
}

TEST(NarrowConstraintTest,
     ATightOneOnIntegersCostsAModelNoMoreTriesThanRandom) {
  const auto configs_built = [](const char* searcher) {
    int calls = 0;
    const auto count = [&](const Json& /*config*/, uint64_t /*seed*/) {
      return Json(++calls);
    };
    Campaign campaign(
        searcher,
        {.config = R"({"a": {"randint": [1, 257]}, "b": {"randint": [1, 17]},
        "c": {"randint": [0, 1000]}, "d": {"randint": [0, 1000]}, "f": {"$function": "count"}})",
         .constraints = R"(["{a} * {b} == 256"])",
         .functions = {{"count", count}}});
    campaign.Run(
        6, [](const Config& config) { return config["c"].get<double>(); });
    return calls;
  };
  EXPECT_LT(configs_built("auto"), 5 * configs_built("random"));
}

}  // namespace
}  // namespace tune::internal
