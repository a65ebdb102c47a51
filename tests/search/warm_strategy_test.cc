#include "search/warm_strategy.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <functional>
#include <string>

#include "search/campaign.h"

namespace tune::internal {
namespace {

// 30 random trials of the space.
SourceTrials SourceOf(const std::function<double(const Config&)>& loss,
                      const std::string& config = kSquare) {
  SourceTrials trials;
  for (uint64_t seed = 0; seed < 30; ++seed) {
    const Config drawn = Sample(SpaceOf(config), seed);
    trials.push_back({drawn, {loss(drawn)}});
  }
  return trials;
}

double LowestBowl(const Campaign& campaign) {
  return Bowl(std::ranges::min(campaign.configs(), {}, Bowl));
}

TEST(WarmStart, EverySearcherBeginsWithTheSourcesBest) {
  const SourceTrials source = SourceOf(Bowl);
  const Config best = std::ranges::min(source, {}, &SourceTrial::losses).config;
  for (const std::string& searcher : SearcherNames()) {
    Campaign campaign(searcher, {.config = kSquare, .sources = {source}});
    campaign.Run(12, Bowl);
    EXPECT_EQ(campaign.configs().size(), 12) << searcher;
    EXPECT_NEAR(Bowl(campaign.configs()[0]), Bowl(best), 1e-9) << searcher;
  }
}

TEST(WarmStart, FollowsTheSourceThatFitsAndOvercomesOneThatMisleads) {
  const SourceTrials fitting =
      SourceOf([](const Config& config) { return 7 + 100 * Bowl(config); });
  const SourceTrials misleading =
      SourceOf([](const Config& config) { return -Bowl(config); });
  Campaign both("gp", {.config = kSquare, .sources = {misleading, fitting}});
  both.Run(12, Bowl);
  EXPECT_LT(LowestBowl(both), 1e-3);
  Campaign misled("gp", {.config = kSquare, .sources = {misleading}});
  misled.Run(20, Bowl);
  EXPECT_LT(LowestBowl(misled), 1e-3);
}

TEST(WarmStart, TakesWhatAnotherSpaceHasInCommonWithinTheConstraints) {
  SourceTrials source =
      SourceOf([](const Config& config) { return -config["x"].get<double>(); },
               R"({"x": {"uniform": [0, 3]}, "other": {"choice": [1, 2]}})");
  source.push_back({{{"x", 0.1}}, {}});
  Campaign campaign("gp", {.config = kSquare,
                           .constraints = R"(["{x} < 0.9"])",
                           .sources = {source, {{{{"x", 50}}, {1}}}}});
  campaign.Run(16, Bowl);
  EXPECT_GT(campaign.configs()[0]["x"], 0.6);
  for (const Config& config : campaign.configs()) EXPECT_LT(config["x"], 0.9);
  EXPECT_LT(LowestBowl(campaign), 1e-2);
}

}  // namespace
}  // namespace tune::internal
