// What sets the searchers apart.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "search/campaign.h"
#include "search/history.h"
#include "search/penalty.h"
#include "search/warp.h"

namespace tune::internal {
namespace {

std::string Cube(int axes) {
  Json config;
  for (int i = 0; i < axes; ++i) {
    config["x" + std::to_string(100 + i)] = {{"uniform", {0, 1}}};
  }
  return Dump(config);
}

template <typename F>
double LeastLoss(const Campaign& campaign, F loss) {
  double least = INFINITY;
  for (const Config& config : campaign.configs()) {
    least = std::min(least, loss(config));
  }
  return least;
}

// A narrow valley along no axis.
double Valley(const Config& config) {
  const std::vector<double> x(config.begin(), config.end());
  return 1000 * std::pow(x[0] - x[1], 2) + 100 * std::pow(x[1] - x[2], 2) +
         std::pow(x[0] + x[1] + x[2] - 1, 2);
}

TEST(SobolTest, PutsOnePointInEachSliceOfEveryAxisAndEachSquareOfTheFirstTwo) {
  Campaign campaign("sobol", {Cube(30)});
  for (int i = 0; i < 64; ++i) campaign.Start();
  std::map<std::string, std::set<int>> slices;
  std::set<std::pair<int, int>> squares;
  for (const Config& config : campaign.configs()) {
    for (const auto& [key, x] : config.items()) {
      slices[key].insert(static_cast<int>(64 * x.get<double>()));
    }
    squares.emplace(8 * config["x100"].get<double>(),
                    8 * config["x101"].get<double>());
  }
  for (const auto& [key, hit] : slices) EXPECT_EQ(hit.size(), 64) << key;
  EXPECT_EQ(squares.size(), 64);
}

TEST(GpTest, FindsASmoothOptimumPreciselyInFewTrials) {
  Campaign campaign("gp", {kSquare});
  campaign.Run(30, Bowl);
  EXPECT_LT(LeastLoss(campaign, Bowl), 1e-5);
}

TEST(CmaesTest, LearnsTheShapeOfAValleyAndRestartsOnceConverged) {
  Campaign campaign("cmaes", {Cube(3)});
  campaign.Run(1800, Valley);
  EXPECT_LT(LeastLoss(campaign, Valley), 1e-14);
  EXPECT_GT(Valley(campaign.configs().back()), 1e-12);
}

TEST(AutoTest, HandsALongNumericSearchOverToCmaes) {
  const Json points = Json::array_t(History::kCapacity, Json::object());
  Campaign campaign("auto", {.config = Cube(3), .points = Dump(points)});
  campaign.Run(std::ssize(points) + 700, Valley);
  EXPECT_LT(LeastLoss(campaign, Valley), 1e-8);
}

TEST(AutoTest, IsRandomWithoutAMetricWithOnlyGridsAndInAPopulation) {
  const Json options = WithType("auto");
  const auto is_random = [&](const char* config, const char* metric,
                             bool population) {
    return ReadSearcher(
               Field(options),
               {.study = {metric},
                .space = std::make_shared<const Space>(SpaceOf(config)),
                .population = population}) == nullptr;
  };
  EXPECT_FALSE(is_random(kSquare, "loss", false));
  EXPECT_TRUE(is_random(kSquare, "", false));
  EXPECT_TRUE(is_random(kSquare, "loss", true));
  EXPECT_TRUE(
      is_random(R"({"a": {"grid_search": [1, 2]}, "b": {"choice": [1]}})",
                "loss", false));
}

TEST(WarpTest, KeepsOrderIgnoresScaleAndTamesOutliers) {
  Vector losses(6);
  losses << 0.1, 0.2, 0.3, 0.4, 0.5, 1e6;
  const Vector warped = Warp(losses, 1).values;
  EXPECT_TRUE(std::ranges::is_sorted(warped));
  EXPECT_GT(warped[4] - warped[0], 0.1);
  EXPECT_TRUE(Warp(losses.array() * 1e-3 + 5, 1).values.isApprox(warped, 1e-6));
}

TEST(GpTest, FindsTheOptimumBesideAHugePenalty) {
  // Constant, or growing with the distance from the border.
  for (const double slope : {0.0, 1.0}) {
    const auto loss = [&](const Config& config) {
      const double beyond =
          config["x"].get<double>() + config["y"].get<double>() - 1.3;
      return beyond > 0 ? 1e10 * (1 + slope * beyond) : Bowl(config);
    };
    Campaign campaign("gp", {kSquare});
    campaign.Run(30, loss);
    EXPECT_LT(LeastLoss(campaign, loss), 1e-5) << slope;
  }
}

TEST(PenaltyTest, AGapAboveTheEarlyTrialsIsOneButAGapAboveAnOptimumIsNot) {
  const auto penalties = [](const std::vector<double>& losses) {
    Observations observations;
    for (const double loss : losses) {
      observations.points.push_back(nullptr);
      observations.losses.push_back({loss});
      observations.failed.push_back(false);
    }
    MarkPenaltiesAsFailed(observations);
    return std::ranges::count(observations.failed, true);
  };
  EXPECT_EQ(penalties({1, 1e10, 2, 3, 1e6, 4}), 2);
  EXPECT_EQ(penalties({-0.9, 100, -0.5, -0.7, 100, -0.1}), 2);
  EXPECT_EQ(penalties({1, 10, 100, 1e3, 1e4, 1e5, 1e6}), 0);
  EXPECT_EQ(penalties({1, 2, 3, 4, 5, 6, 7, 8, 1e-5, 2e-5, 3e-5, 4e-5}), 0);
}

}  // namespace
}  // namespace tune::internal
