#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "os/private_dir.h"
#include "tune/analysis.h"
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

TEST(AdvisorTest, AStoredOneResumesAsIfItHadNeverStopped) {
  const internal::PrivateDir storage;
  nlohmann::json settings = {{"config", {{"x", {{"uniform", {0, 1}}}}}},
                             {"metric", "loss"},
                             {"mode", "min"},
                             {"searcher", "tpe"},
                             {"num_samples", 24}};
  auto unbroken = Advisor::Create(settings);
  settings.update({{"name", "stored"}, {"storage", storage.path().string()}});
  for (int run = 0; run < 3; ++run) {
    auto stored = Advisor::Create(settings);
    EXPECT_THAT(Advisor::Create(settings).status().ToString(),
                HasSubstr("already being run"));
    for (int round = 0; round < 8; ++round) {
      const auto next = stored->Ask();
      ASSERT_EQ(next->config, unbroken->Ask()->config);
      const Metrics metrics = {{"loss", next->config["x"]}};
      EXPECT_TRUE(stored->Tell(next->trial, metrics).ok());
      EXPECT_TRUE(unbroken->Tell(next->trial, metrics).ok());
    }
    // It stays open, so the next run gives it again.
    EXPECT_EQ(stored->Ask().ok(), run < 2);
  }
  const auto analysis = Analysis::Open(storage.path() / "stored");
  EXPECT_EQ(analysis->Results()->size(), 24);
  EXPECT_LT(analysis->FindBest()->result["loss"], 0.05);
}

TEST(MakeSearcherTest, EveryNameGivesAnObjectThatProposes) {
  for (const char* name : {"random", "auto", "tpe"}) {
    const auto searcher =
        MakeSearcher(name, {{"n", {{"randint", {3, 5}}}}}, {.metric = "loss"});
    EXPECT_THAT((*searcher)->Propose({})->at("n").get<int>(),
                testing::AnyOf(3, 4));
  }
}

TEST(AdvisorTest, RepeatsEachConfigUntilItsPatienceRunsOut) {
  auto advisor = AdvisorOf(R"({"config": {"x": {"uniform": [0, 1]}},
      "metric": "loss", "mode": "min", "repeats": 2, "patience": {"trials": 2}})");
  std::vector<int> repeats;
  std::vector<Config> configs;
  auto next = advisor->Ask();
  for (; next.ok() && repeats.size() < 10; next = advisor->Ask()) {
    repeats.push_back(*advisor->Repeat(next->trial));
    configs.push_back(next->config);
    ASSERT_TRUE(advisor->Tell(next->trial, {{"loss", next->trial}}).ok());
  }
  ASSERT_THAT(repeats, ::testing::ElementsAre(0, 1, 0, 1, 0, 1));
  EXPECT_EQ(configs[2], configs[3]);
  EXPECT_NE(configs[1], configs[2]);
  EXPECT_EQ(next.status().message(), "out of patience");
  EXPECT_TRUE(absl::IsNotFound(advisor->Repeat(6).status()));
}

TEST(AdvisorTest, TheBestHasTheMeanOfItsRepeatsAndItsRivals) {
  const internal::PrivateDir storage;
  auto settings = nlohmann::json::parse(R"({"name": "stored", "metric": "loss",
      "mode": "min", "config": {"x": {"grid_search": [0, 1, 100]}},
      "num_samples": 1, "repeats": 3})");
  settings["storage"] = storage.path().string();
  auto advisor = Advisor::Create(settings);
  for (auto next = advisor->Ask(); next.ok(); next = advisor->Ask()) {
    const int loss =
        next->config["x"].get<int>() + 3 * *advisor->Repeat(next->trial);
    ASSERT_TRUE(advisor->Tell(next->trial, {{"loss", loss}}).ok());
  }
  const Best best = *Analysis::Open(advisor->dir())->FindBest();
  EXPECT_EQ(best.mean, 3);
  EXPECT_EQ(best.repeats, 3);
  EXPECT_DOUBLE_EQ(best.standard_error.value(), std::sqrt(3));
  ASSERT_EQ(best.indistinguishable.size(), 1);
  EXPECT_EQ(best.indistinguishable[0].config["x"], 1);
  EXPECT_EQ(best.indistinguishable[0].mean, 4);
}

}  // namespace
}  // namespace tune
