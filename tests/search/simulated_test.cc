// Searchers with the real core and schedulers.
#include <cmath>
#include <set>

#include "search/campaign.h"
#include "simulator/lib/shorthand.h"

namespace tune::internal::sim {
namespace {

// It nears minus the bowl as it trains.
void TrainOnBowl(Step& step) {
  step.metrics["score"] = -Bowl(step.config) - 1.0 / step.iteration;
}

std::vector<Config> ConfigsOf(const Simulation& simulation) {
  std::vector<Config> configs;
  for (const TrialCreated& created : simulation.Entries<TrialCreated>()) {
    configs.push_back(*created.config);
  }
  return configs;
}

class SimulatedSearcher : public Simulated,
                          public testing::WithParamInterface<std::string> {};

INSTANTIATE_TEST_SUITE_P(All, SimulatedSearcher,
                         testing::ValuesIn(SearcherNames()),
                         [](const auto& info) { return info.param; });

TEST_P(SimulatedSearcher, RefillsFreedSlotsBesideALongTrial) {
  Experiment& experiment = Given(4, 31, 1, [](Step& step) {
    TrainOnBowl(step);
    step.seconds = step.trial == 0 ? 20 : 1;
  });
  experiment.config = Parse(kSquare);
  experiment.searcher = GetParam();
  experiment.rules.checkpoint.at_end = false;
  RunFor(10.5);
  EXPECT_EQ(Terminated(), 30);
  const std::vector<Config> configs = ConfigsOf(*this);
  EXPECT_EQ(std::set<Config>(configs.begin(), configs.end()).size(), 31);
}

TEST_P(SimulatedSearcher, HoldsNoLostNodeOrRestartAgainstAConfig) {
  const auto configs_under = [](const Faults& faults) {
    Simulation simulation(faults, 3);
    simulation.AddNode({{"cpu", 1}});
    Experiment& experiment = simulation.Add(MakeExperiment(24, 9, TrainOnBowl));
    experiment.config = Parse(kSquare);
    experiment.searcher = GetParam();
    experiment.scheduler = {{"type", "asha"}, {"reduction_factor", 3}};
    simulation.Run();
    EXPECT_EQ(simulation.Entries<AttemptStarted>().size() > 24,
              faults.lost_node > 0);
    return ConfigsOf(simulation);
  };
  EXPECT_EQ(configs_under({.lost_node = 0.02, .head_restart = 0.02}),
            configs_under({}));
}

using SimulatedSearch = Simulated;

TEST_F(SimulatedSearch, EndsWithSpaceExhaustedAfterTwelveConfigs) {
  Experiment& experiment = Given(8, 50, 1, ScoreIsTrial);
  experiment.config =
      Parse(R"({"a": {"randint": [0, 4]}, "b": {"choice": [1, 2, 3]}})");
  experiment.searcher = "tpe";
  Run();
  EXPECT_EQ(Terminated(), 12);
  EXPECT_EQ(Entries<RunEnded>().back().reason, "space exhausted");
}

TEST(SimulatedPairingTest, ASearcherWithEarlyStoppingBeatsEitherAlone) {
  // The geometric mean, over seeds, of the least loss that a whole trial had
  // reached by a deadline.
  const auto regret = [](const char* searcher, const Json& scheduler) {
    double sum = 0;
    for (uint64_t seed = 0; seed < 4; ++seed) {
      Simulation simulation;
      simulation.AddNode({{"cpu", 4}});
      Experiment& experiment =
          simulation.Add(MakeExperiment(500, 27, TrainOnBowl));
      experiment.rules.study.seed = seed;
      experiment.config = Parse(kSquare);
      experiment.searcher = searcher;
      experiment.scheduler = scheduler;
      simulation.RunFor(100);
      const std::vector<Config> configs = ConfigsOf(simulation);
      double least = 1;
      for (const Result& result : simulation.Entries<Result>()) {
        if (result.iteration == 27)
          least = std::min(least, Bowl(configs[result.trial]));
      }
      sum += std::log(least) / 4;
    }
    return std::exp(sum);
  };
  const Json asha = {{"type", "asha"}, {"reduction_factor", 3}};
  EXPECT_LT(regret("auto", asha), regret("auto", "fifo"));
  EXPECT_LT(regret("auto", asha), regret("random", asha));
  EXPECT_LT(regret("tpe", "hyperband"), regret("random", "hyperband"));
}

// Trials 0 to 3 are on the front, with the first objective getting worse.
void TradeOff(Step& step) {
  const int64_t along = step.trial % 4;
  const int64_t behind = step.trial / 4 * 5;
  step.metrics = {{"score", -along - behind}, {"cost", behind - along}};
}

TEST_F(SimulatedSearch, AshaStopsOnlyDominatedTrials) {
  Experiment& experiment = Given(1, 8, 4, TradeOff);
  experiment.rules.study.further_objectives = {{"cost", Mode::kMin}};
  experiment.scheduler = {{"type", "asha"}, {"reduction_factor", 2}};
  Run();
  EXPECT_THAT(Iterations(), ElementsAre(4, 4, 4, 4, 1, 1, 1, 1));
}

TEST_F(SimulatedSearch, AshaPromotesFromTheFront) {
  Experiment& experiment = Given(1, 8, 2, [](Step& step) {
    // Odd trials lead in the first objective, but one of them dominates the
    // rest.
    const bool odd = step.trial % 2 == 1;
    step.metrics = {{"score", odd ? 20 - step.trial : step.trial},
                    {"cost", odd ? 20 : step.trial}};
  });
  experiment.rules.study.further_objectives = {{"cost", Mode::kMin}};
  experiment.scheduler = {
      {"type", "asha"}, {"reduction_factor", 2}, {"promote", true}};
  Run();
  EXPECT_THAT(Iterations(), ElementsAre(2, 2, 2, 1, 2, 1, 1, 1));
}

}  // namespace
}  // namespace tune::internal::sim
