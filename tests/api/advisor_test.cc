#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "tune/searcher.h"

namespace tune {
namespace {

using ::testing::HasSubstr;

absl::StatusOr<Advisor> AdvisorOf(const char* settings) {
  return Advisor::Create(nlohmann::json::parse(settings));
}

// The example of docs/searchers.md.
TEST(AdvisorTest, AskAndTellFindTheOptimumWithinTheSamples) {
  double best = INFINITY;
  const auto train = [&](double lr) {
    const double loss = std::pow(std::log10(lr) + 3, 2);
    best = std::min(best, loss);
    return loss;
  };

  auto advisor =
      tune::Advisor::Create({{"config", {{"lr", {{"loguniform", {1e-5, 1}}}}}},
                             {"metric", "loss"},
                             {"mode", "min"},
                             {"num_samples", 20}});
  for (auto next = advisor->Ask(); next.ok(); next = advisor->Ask()) {
    const double loss = train(next->config["lr"]);
    if (!advisor->Tell(next->trial, {{"loss", loss}}).ok()) break;
  }

  EXPECT_LT(best, 1e-3);
  EXPECT_TRUE(absl::IsOutOfRange(advisor->Ask().status()));
}

TEST(AdvisorTest, OpenTrialsDifferUntilTheSpaceIsExhausted) {
  auto advisor = AdvisorOf(R"({"config": {"n": {"randint": [0, 3]}},
      "constraints": ["{n} != 1"], "points_to_evaluate": [{"n": 2}],
      "metric": "loss", "mode": "min"})");
  EXPECT_EQ(advisor->Ask()->config["n"], 2);
  EXPECT_EQ(advisor->Ask()->config["n"], 0);
  EXPECT_EQ(advisor->Ask().status(), absl::OutOfRangeError("space exhausted"));
}

TEST(AdvisorTest, OnlyAnOpenTrialCanBeToldAndOnlyWithEveryMetric) {
  auto advisor = AdvisorOf(R"({"config": {"x": {"uniform": [0, 1]}},
      "metric": ["a", "b"], "mode": ["min", "max"]})");
  EXPECT_THAT(advisor->TellFailure(0).ToString(), HasSubstr("never suggested"));
  const TrialId trial = advisor->Ask()->trial;
  EXPECT_THAT(advisor->Tell(trial, {{"a", 1}}).ToString(),
              HasSubstr(R"(no number for "b")"));
  EXPECT_TRUE(advisor->Tell(trial, {{"a", NAN}, {"b", 2}}).ok());
  EXPECT_THAT(advisor->TellFailure(trial).ToString(),
              HasSubstr("already ended"));
  EXPECT_TRUE(advisor->TellFailure(advisor->Ask()->trial).ok());
}

TEST(AdvisorTest, BadSettingsAreRefused) {
  EXPECT_THAT(
      AdvisorOf(R"({"config": {}, "searcher": "tpee"})").status().ToString(),
      HasSubstr(R"(did you mean "tpe")"));
  EXPECT_THAT(
      AdvisorOf(R"({"config": {}, "scheduler": "asha"})").status().ToString(),
      HasSubstr("scheduler: unknown key"));
}

TEST(MakeSearcherTest, EveryNameGivesAnObjectThatProposes) {
  for (const char* name : {"random", "auto", "tpe"}) {
    const auto searcher =
        MakeSearcher(name, {{"n", {{"randint", {3, 5}}}}}, {.metric = "loss"});
    EXPECT_THAT((*searcher)->Propose({})->at("n").get<int>(),
                testing::AnyOf(3, 4));
  }
}

}  // namespace
}  // namespace tune
