#include "analysis/importance.h"

#include <gmock/gmock.h>

#include <cmath>
#include <map>

#include "base/random.h"
#include "os/private_dir.h"
#include "record/writer.h"

namespace tune::internal {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::Gt;
using ::testing::Lt;
using ::testing::Pair;

std::map<std::string, double> SharesOf(
    int count, const std::function<Json(Random&)>& draw,
    const std::function<double(const Json&)>& score) {
  Random random(1);
  std::vector<ScoredConfig> trials;
  for (int i = 0; i < count; ++i) {
    const auto config = std::make_shared<const Json>(draw(random));
    trials.push_back({config, score(*config)});
  }
  const std::vector<Importance> weights = WeighParameters(trials);
  EXPECT_TRUE(
      std::ranges::is_sorted(weights, std::greater(), &Importance::share));
  std::map<std::string, double> shares;
  for (const Importance& weight : weights)
    shares[weight.parameter] = weight.share;
  return shares;
}

Json DrawCube(Random& random) {
  return {{"x", random.Unit()},
          {"y", random.Unit()},
          {"z", random.Unit()},
          {"fixed", 3}};
}

// The top tenth is the box x < 0.2, y < 0.5. So the chance of being in it has
// variance 0.2 * 0.5^2 - 0.1^2 over x, and 0.5 * 0.2^2 - 0.1^2 over y: 4 to 1.
double BoxScore(const Json& config) {
  return -std::max(config["x"].get<double>() / 0.2,
                   config["y"].get<double>() / 0.5);
}

TEST(Importance, MatchesTheKnownSharesOfABox) {
  EXPECT_THAT(
      SharesOf(10000, DrawCube, BoxScore),
      ElementsAre(Pair("x", DoubleNear(0.8, 0.03)),
                  Pair("y", DoubleNear(0.2, 0.03)), Pair("z", Lt(0.01))));
}

TEST(Importance, IgnoresTheScalesOfParametersAndOfTheMetric) {
  const auto draw = [](Random& random) {
    Json config = DrawCube(random);
    config["x"] = std::exp(20 * config["x"].get<double>());
    return config;
  };
  const auto score = [](Json config) {
    config["x"] = std::log(config["x"].get<double>()) / 20;
    return -std::exp(-30 * BoxScore(config));
  };
  EXPECT_EQ(SharesOf(300, draw, score), SharesOf(300, DrawCube, BoxScore));
}

TEST(Importance, FindsTheOneThatMattersAmongFewTrials) {
  const auto score = [](const Json& config) {
    return -std::abs(config["y"].get<double>() - 0.3);
  };
  EXPECT_THAT(SharesOf(40, DrawCube, score)["y"], Gt(0.7));
}

TEST(Importance, CreditsAChoiceAndNotWhatItActivates) {
  const auto draw = [](Random& random) {
    Json optimizer = {{"kind", "adam"}};
    if (random.Below(2) == 0)
      optimizer = {{"kind", "sgd"}, {"momentum", random.Unit()}};
    return Json{{"optimizer", optimizer},
                {"label", std::to_string(random.Next())}};
  };
  Random noise(2);
  const auto score = [&](const Json& config) {
    return noise.Unit() + (config["optimizer"]["kind"] == "sgd" ? 1 : 0);
  };
  EXPECT_THAT(SharesOf(2000, draw, score),
              ElementsAre(Pair("label", 0), Pair("optimizer/kind", Gt(0.85)),
                          Pair("optimizer/momentum", Lt(0.15))));
}

TEST(Importance, IsZeroWhenAllTrialsTie) {
  EXPECT_THAT(SharesOf(100, DrawCube, [](const Json&) { return 1.0; }),
              ElementsAre(Pair("x", 0), Pair("y", 0), Pair("z", 0)));
}

// Low x is best. Failed trials say otherwise, and must not count.
absl::StatusOr<std::vector<Importance>> ImportanceInRecord(int trials) {
  const Json settings = {{"metric", "loss"}, {"mode", "min"}, {"seed", 1}};
  Batch batch{.entries = {RunStarted{settings, Json::object()}}};
  Random random(1);
  for (TrialId id = 0; id < 2 * trials; ++id) {
    const auto config = std::make_shared<const Json>(DrawCube(random));
    const bool failed = id % 2 == 1;
    batch.trials.push_back(
        {.id = id,
         .status = failed ? TrialStatus::kError : TrialStatus::kTerminated,
         .config = config,
         .objective = failed ? -config->at("z").get<double>()
                             : config->at("x").get<double>()});
  }
  const PrivateDir dir;
  RecordWriter::Create(dir.path(), batch);
  return Analysis::Open(dir.path())->FindImportance();
}

TEST(Importance, IsInAnalysisOnceEnoughTrialsHaveSucceeded) {
  EXPECT_TRUE(absl::IsNotFound(ImportanceInRecord(9).status()));
  const Importance first = ImportanceInRecord(200).value().at(0);
  EXPECT_EQ(first.parameter, "x");
  EXPECT_THAT(first.share, Gt(0.9));
}

}  // namespace
}  // namespace tune::internal
