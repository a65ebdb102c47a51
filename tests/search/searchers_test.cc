// What every searcher must do.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <span>

#include "search/campaign.h"
#include "search/history.h"

namespace tune::internal {
namespace {

constexpr const char* kEveryKind = R"({
    "a": {"uniform": [-1, 1]}, "b": {"loguniform": [1e-6, 1]},
    "c": {"randint": [-3, 3]}, "d": {"lograndint": [1, 1000]},
    "e": {"quniform": [0.3, 0.7, 0.1]}, "f": {"qloguniform": [0.01, 1, 0.01]},
    "g": {"qrandint": [1, 10, 3]}, "h": {"qlograndint": [8, 512, 8]},
    "i": {"randn": [5, 2]}, "j": {"exponential": 2},
    "k": {"choice": ["p", null, [1, 2]]}, "l": {"ordinal": ["s", "m", "l"]},
    "m": [{"randint": [0, 1000000000000]}, 7], "n": {"expr": "2 * {c}"},
    "one": {"randint": [4, 5]}, "only": {"choice": [{"z": {"uniform": [0, 1]}}]},
    "o": {"choice": [{"kind": "adam"}, {"kind": "sgd", "m": {"uniform": [0, 1]},
          "plan": {"ordinal": ["flat", {"every": {"randint": [1, 9]}}]}}]}})";

// Any function of the whole config.
double Scrambled(const Config& config) {
  return Random(DeriveSeed(0, Dump(config))).Unit();
}

bool IsLegal(const Space& space, const Config& config) {
  const Encoding encoding(std::make_shared<const Space>(space));
  const auto encoded = encoding.Encode(config);
  if (!encoded || !encoded->exact) return false;
  // Decoding adds what is missing and drops what is inactive.
  return std::ranges::equal(
      Flatten(config), Flatten(encoding.Decode(encoded->point, 0)),
      [](const auto& a, const auto& b) { return a.first == b.first; });
}

size_t DistinctCount(const std::vector<Config>& configs) {
  std::set<std::string> texts;
  for (const Config& config : configs) texts.insert(Dump(config));
  return texts.size();
}

template <typename F>
double MedianOfLast(const Campaign& campaign, size_t count, F measure) {
  std::vector<double> values;
  for (const Config& config : std::span(campaign.configs()).last(count)) {
    values.push_back(measure(config));
  }
  std::ranges::sort(values);
  return values[count / 2];
}

// Ends a trial in one of all the ways there are, by its number.
void EndSomehow(Campaign& campaign, TrialId trial) {
  const double loss = Scrambled(campaign.configs()[trial]);
  const std::array odd = {NAN, INFINITY, -INFINITY};
  switch (trial % 8) {
    case 0:
      return campaign.Observe({Fact::Kind::kTrialFailed, trial});
    case 1:
      return campaign.Finish(trial, odd[trial % 3]);
    case 2:
      campaign.Report(trial, 1 + trial % 3, loss + 1);
      return campaign.StopEarly(trial);
    case 3:
      campaign.Report(trial, 1, loss + 1);
      return campaign.Observe({Fact::Kind::kTrialPaused, trial});
    case 4:
      return campaign.StopEarly(trial);
    case 5:
      return campaign.Finish(trial, trial % 3 == 0 ? 1e308 : -1e308);
    default:
      campaign.Report(trial, 1, NAN);
      return campaign.Finish(trial, loss);
  }
}

// On three slots.
void RunRoughly(Campaign& campaign, int count) {
  for (int i = 0; i < count; ++i) {
    const TrialId trial = campaign.Start().value();
    if (trial >= 2) EndSomehow(campaign, trial - 2);
  }
}

class EverySearcher : public testing::TestWithParam<std::string> {};
// All but `random`.
class CarefulSearcher : public EverySearcher {};
// All but `random` and `sobol`.
class LearningSearcher : public EverySearcher {};

std::string NameOf(const testing::TestParamInfo<std::string>& info) {
  return info.param;
}

INSTANTIATE_TEST_SUITE_P(All, EverySearcher, testing::ValuesIn(SearcherNames()),
                         NameOf);
INSTANTIATE_TEST_SUITE_P(All, CarefulSearcher,
                         testing::Values("auto", "sobol", "tpe", "gp", "cmaes",
                                         "nsga2"),
                         NameOf);
INSTANTIATE_TEST_SUITE_P(All, LearningSearcher,
                         testing::Values("auto", "tpe", "gp", "cmaes", "nsga2"),
                         NameOf);

TEST_P(EverySearcher, ProposesLegalConfigsWhateverBecomesOfTrials) {
  Campaign campaign(GetParam(), {kEveryKind});
  RunRoughly(campaign, 36);
  for (const Config& config : campaign.configs()) {
    EXPECT_TRUE(IsLegal(campaign.space(), config)) << config;
    EXPECT_EQ(config["n"], 2 * config["c"].get<int>());
    EXPECT_TRUE(config["h"].is_number_integer());
  }
  EXPECT_EQ(DistinctCount(campaign.configs()), 36);
}

TEST_P(EverySearcher, TakesEveryOptionOfADistribution) {
  Campaign campaign(GetParam(), {R"({
      "a": {"randn": [-5, 2], "log": true}, "b": {"randn": [0, 3], "round": 2},
      "c": {"uniform": [0, 1], "beta": [2, 5]},
      "d": {"loguniform": [1, 99], "round": 10.0, "clip": true},
      "e": {"quniform": [0.1, 1, 0.4], "from_low": true},
      "f": {"choice": ["x", "y", "z"], "weights": [1, 2, 3]},
      "g": {"ordinal": [1, 2, 4], "weights": [8, 1, 1]}})"});
  RunRoughly(campaign, 20);
  for (const Config& config : campaign.configs())
    EXPECT_TRUE(IsLegal(campaign.space(), config)) << config;
  EXPECT_EQ(DistinctCount(campaign.configs()), 20);
}

TEST_P(CarefulSearcher, TriesEachRoundedOrWeightedValueOnce) {
  Campaign campaign(GetParam(), {R"({"a": {"randn": [0, 0.3], "round": 1},
      "b": {"ordinal": [1, 1.0, 2], "weights": [98, 1, 1]}})"});
  campaign.Run(20, Scrambled);
  EXPECT_EQ(campaign.configs().size(), 9);
  EXPECT_EQ(DistinctCount(campaign.configs()), 9);
}

TEST(Searchers, SpreadTheirFirstTrialsByTheWeights) {
  Campaign campaign("sobol", {R"({"x": {"uniform": [0, 1]},
      "a": {"choice": [0, 1], "weights": [3, 1]},
      "b": {"ordinal": [0, 1], "weights": [1, 7]}})"});
  campaign.Run(32, Scrambled);
  int a = 0;
  int b = 0;
  for (const Config& config : campaign.configs()) {
    a += config["a"].get<int>();
    b += config["b"].get<int>();
  }
  EXPECT_EQ(a, 8);
  EXPECT_EQ(b, 28);
}

TEST(Searchers, LearnOnlyAfterTheirStartupTrials) {
  Campaign even("sobol", {kSquare});
  even.Run(21, Bowl);
  for (const char* type : {"auto", "gp", "tpe", "nsga2"}) {
    for (const int startup : {2, 20}) {
      Campaign campaign(Dump({{"type", type}, {"startup_trials", startup}}),
                        {kSquare});
      campaign.Run(startup + 1, Bowl);
      const auto first_own =
          std::ranges::mismatch(campaign.configs(), even.configs()).in1;
      EXPECT_EQ(first_own - campaign.configs().begin(), startup) << type;
    }
  }
}

TEST_P(EverySearcher, GoesOnAfterAResumeAsIfUnbroken) {
  const Campaign::Setup setup = {R"({"x": {"uniform": [0, 1]},
      "n": {"randint": [0, 5]}, "c": {"choice": [0, {"y": {"randn": []}}]}})"};
  Campaign unbroken(GetParam(), setup);
  RunRoughly(unbroken, 45);
  for (size_t cut = 0; cut < unbroken.facts().size(); ++cut) {
    const Fact& next = unbroken.facts()[cut];
    if (next.kind != Fact::Kind::kTrialCreated) continue;
    Campaign resumed(GetParam(), setup);
    for (size_t i = 0; i < cut; ++i) resumed.Observe(unbroken.facts()[i]);
    resumed.Start();
    ASSERT_EQ(resumed.configs().back(), *next.config) << "trial " << next.trial;
  }
}

TEST_P(EverySearcher, GoesOnWhenAllFailOrAllTie) {
  for (const std::optional<double> loss : {std::optional<double>(), {1.0}}) {
    Campaign campaign(GetParam(), {kSquare});
    campaign.Run(30, [&](const Config&) { return loss; });
    EXPECT_EQ(DistinctCount(campaign.configs()), 30);
  }
}

TEST_P(EverySearcher, NeverBreaksAConstraintThatHidesTheOptimum) {
  Campaign campaign(GetParam(), {kSquare, R"(["{x} + {y} <= 0.6"])"});
  campaign.Run(30, Bowl);
  ASSERT_EQ(campaign.configs().size(), 30);
  for (const Config& config : campaign.configs()) {
    EXPECT_LE(config["x"].get<double>() + config["y"].get<double>(), 0.6);
  }
}

TEST_P(EverySearcher, FollowsPointsAndThenTheGrid) {
  Campaign campaign(
      GetParam(), {.config = R"({"x": {"uniform": [0, 1]}, "o": {"grid_search":
                         [{"m": {"uniform": [2, 3]}}, "b", "c"]}})",
                   .points = R"([{"o": "unlisted", "x": 9}])"});
  campaign.Run(25, Scrambled);
  EXPECT_EQ(campaign.configs()[0], Parse(R"({"o": "unlisted", "x": 9})"));
  for (size_t i = 1; i < 25; i += 3) {
    EXPECT_GE(campaign.configs()[i]["o"]["m"], 2);
    EXPECT_EQ(campaign.configs()[i + 1]["o"], "b");
    EXPECT_EQ(campaign.configs()[i + 2]["o"], "c");
  }
}

TEST_P(EverySearcher, KeepsCallingSamplingFunctions) {
  const auto offset = [](const Json& config, uint64_t seed) {
    return Json(config["n"].get<int>() + Random(seed).Unit());
  };
  Campaign campaign(
      GetParam(),
      {.config = R"({"n": {"randint": [0, 3]}, "f": {"$function": "f"}})",
       .functions = {{"f", offset}}});
  campaign.Run(20, Scrambled);
  EXPECT_EQ(DistinctCount(campaign.configs()), 20);
  for (const Config& config : campaign.configs()) {
    EXPECT_EQ(std::floor(config["f"].get<double>()), config["n"]);
  }
}

TEST_P(EverySearcher, GoesOnWhenOnlyAFunctionVaries) {
  const auto draw = [](const Json& /*config*/, uint64_t seed) {
    return Json(seed);
  };
  Campaign campaign(GetParam(), {.config = R"({"f": {"$function": "f"}})",
                                 .functions = {{"f", draw}}});
  campaign.Run(20, Scrambled);
  EXPECT_EQ(DistinctCount(campaign.configs()), 20);
}

TEST_P(CarefulSearcher, TriesEachOfTwelveConfigsOnceOnEightSlots) {
  Campaign campaign(GetParam(), {R"({"a": {"quniform": [0.1, 0.3, 0.1]},
      "b": {"choice": ["p", "p", {"n": {"lograndint": [1, 4]}}]}})"});
  for (TrialId trial = 0; trial < 50 && campaign.Start(); ++trial) {
    if (trial >= 7)
      campaign.Finish(trial - 7, Scrambled(campaign.configs()[trial - 7]));
  }
  EXPECT_EQ(campaign.configs().size(), 12);
  EXPECT_EQ(DistinctCount(campaign.configs()), 12);
}

TEST_P(CarefulSearcher, ExhaustsWhatTheConstraintsLeave) {
  Campaign campaign(
      GetParam(), {R"({"a": {"randint": [0, 10]}, "b": {"randint": [0, 10]}})",
                   R"(["{a} + {b} < 7"])"});
  campaign.Run(100, Scrambled);
  EXPECT_EQ(campaign.configs().size(), 28);
  EXPECT_EQ(DistinctCount(campaign.configs()), 28);
}

TEST_P(CarefulSearcher, RepeatsASpentCellOnlyUntilTheOthersAreSpent) {
  Campaign campaign(
      GetParam(),
      {R"({"o": {"grid_search": ["a", {"n": {"randint": [0, 3]}}]}})"});
  campaign.Run(50, Scrambled);
  EXPECT_EQ(campaign.configs().size(), 6);
  EXPECT_EQ(DistinctCount(campaign.configs()), 4);
}

TEST_P(CarefulSearcher, SpreadsSuggestionsThatRunAtOnce) {
  Campaign campaign(GetParam(), {kSquare});
  campaign.Run(16, Bowl);
  for (int i = 0; i < 4; ++i) campaign.Start();
  const auto running = std::span(campaign.configs()).last(4);
  for (size_t i = 0; i < running.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      EXPECT_GT(
          std::hypot(
              running[i]["x"].get<double>() - running[j]["x"].get<double>(),
              running[i]["y"].get<double>() - running[j]["y"].get<double>()),
          1e-3);
    }
  }
}

// Random search would give a median of 0.27 in each of these.
TEST_P(LearningSearcher, ClosesInOnTheOptimumInEitherMode) {
  for (const Mode mode : {Mode::kMin, Mode::kMax}) {
    Campaign campaign(GetParam(),
                      {.config = kSquare, .study = {"loss", mode, 2}});
    campaign.Run(60, [&](const Config& config) {
      return mode == Mode::kMin ? Bowl(config) : -Bowl(config);
    });
    EXPECT_LT(MedianOfLast(campaign, 30, Bowl), 0.05);
  }
}

TEST_P(LearningSearcher, LearnsFromTrialsThatNeverFinish) {
  Campaign campaign(GetParam(), {kSquare});
  for (TrialId trial = 0; trial < 60; ++trial) {
    campaign.Start();
    campaign.Report(trial, 1, 5 + Bowl(campaign.configs()[trial]));
    if (trial == 1) {  // The only one to finish, and so far the lowest loss.
      campaign.Finish(trial, Bowl(campaign.configs()[trial]));
    } else if (trial % 2 == 0) {
      campaign.StopEarly(trial);
    } else {
      campaign.Observe({Fact::Kind::kTrialPaused, trial});
    }
  }
  EXPECT_LT(MedianOfLast(campaign, 30, Bowl), 0.05);
}

TEST_P(LearningSearcher, FindsTheBestBranch) {
  Campaign campaign(GetParam(),
                    {R"({"o": {"choice": ["a", {"u": {"uniform": [0, 1]}}, )" +
                     std::string(kSquare) + "]}}"});
  const auto loss = [](const Config& config) {
    return config["o"].contains("x") ? Bowl(config["o"]) : 1;
  };
  campaign.Run(90, loss);
  EXPECT_LT(MedianOfLast(campaign, 30, loss), 0.2);  // Random search: 1.
}

TEST_P(LearningSearcher, LearnsToAvoidFailuresBesideTheOptimum) {
  int late_failures = 0;
  for (uint64_t seed = 0; seed < 3; ++seed) {
    Campaign campaign(
        GetParam(),
        {.config =
             R"({"batch": {"randint": [1, 257]}, "x": {"uniform": [0, 1]}})",
         .study = {"loss", Mode::kMin, seed}});
    campaign.Run(60, [](const Config& config) -> std::optional<double> {
      const auto batch = config["batch"].get<double>();
      if (batch > 128) return std::nullopt;
      return std::pow(1 - batch / 128, 2) +
             std::pow(config["x"].get<double>() - 0.5, 2);
    });
    for (const Config& config : std::span(campaign.configs()).last(30)) {
      late_failures += config["batch"] > 128 ? 1 : 0;
    }
  }
  EXPECT_LT(late_failures, 30);  // Random search would have 45.
}

TEST_P(LearningSearcher, KeepsTheBestInMindBeyondItsCapacity) {
  const Json points = Json::array_t(3 * History::kCapacity, Json::object());
  Campaign campaign(GetParam(), {.config = kSquare, .points = Dump(points)});
  campaign.Run(std::ssize(points) + 10, Bowl);
  double best = 1;
  for (const Config& config : std::span(campaign.configs()).last(10)) {
    best = std::min(best, Bowl(config));
  }
  EXPECT_LT(best, 0.01);
}

TEST_P(LearningSearcher, SpreadsAlongAFrontOrRefusesSeveralObjectives) {
  const Campaign::Setup setup = {
      .config = kSquare,
      .study = {"loss", Mode::kMin, 1, {{"gain", Mode::kMax}}}};
  if (GetParam() == "cmaes") {
    EXPECT_THAT(RefusalOf([&] { Campaign("cmaes", setup); }),
                testing::HasSubstr("cmaes takes one objective"));
    return;
  }
  // The front is the line y = 0.3.
  const auto off = [](const Config& config) {
    return std::abs(config["y"].get<double>() - 0.3);
  };
  Campaign campaign(GetParam(), setup);
  std::set<int> quarters;
  for (TrialId trial = 0; trial < 70; ++trial) {
    campaign.Start();
    const Config config = campaign.configs().back();
    const auto x = config["x"].get<double>();
    campaign.Finish(trial, x + off(config), {{"gain", x - off(config)}});
    if (trial >= 20 && off(config) < 0.1)
      quarters.insert(std::min(3, static_cast<int>(4 * x)));
  }
  EXPECT_LT(MedianOfLast(campaign, 30, off), 0.1);  // Random search: 0.25.
  EXPECT_GE(quarters.size(), 3);
}

TEST_P(LearningSearcher, NeedsAMetricUnlessItIsAuto) {
  const std::string refusal = RefusalOf(
      [&] { Campaign(GetParam(), {.config = kSquare, .study = {}}); });
  EXPECT_THAT(refusal,
              testing::HasSubstr(GetParam() == "auto" ? "(accepted)"
                                                      : "needs a `metric`"));
}

}  // namespace
}  // namespace tune::internal
