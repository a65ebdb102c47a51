// `repeats` and `outcome_constraints`.
#include <cmath>
#include <map>
#include <set>
#include <vector>

#include "simulator/lib/luck.h"
#include "simulator/lib/shorthand.h"

namespace tune::internal::sim {
namespace {

using testing::DoubleEq;
using testing::Optional;

// The configs are x = 0, 1, 2 and so on.
Json GridOf(int size) {
  Json grid;
  for (int x = 0; x < size; ++x) grid["x"]["grid_search"].push_back(x);
  return grid;
}

// The higher x is the better, but the first repeat says the opposite.
void Misleading(Step& step) {
  step.metrics["score"] = step.Number("x") * (step.repeat == 0 ? -1 : 2);
}

class Repeats : public Simulated {
 protected:
  Experiment& GivenGrid(int size, RepeatRules repeats, Trainable trainable,
                        int cpus = 1, int steps = 1) {
    Experiment& experiment = Given(cpus, size, steps, std::move(trainable));
    experiment.config = GridOf(size);
    experiment.rules.repeats = repeats;
    return experiment;
  }
  const TrialState& Winner() { return trials()[*trials().BestEnded()]; }
  // How many trials each x has had.
  std::vector<int> Counts() {
    std::vector<int> counts(trials().configs());
    for (TrialId id = 0; id < trials().size(); ++id)
      ++counts.at(trials()[id].config->at("x").get<int>());
    return counts;
  }
};

TEST(RepeatsUnderFaults, EachConfigGetsEachIndexOnceWithASeedOfItsOwn) {
  for (uint64_t seed = 0; seed < 10; ++seed) {
    Simulation simulation(
        {.trial_crash = 0.05, .head_restart = 0.02, .latency_s = 0.2}, seed);
    simulation.AddNode({{"cpu", 4}});
    Experiment& experiment = simulation.Add(MakeExperiment(4, 2, Misleading));
    experiment.config = GridOf(4);
    experiment.rules.repeats = {3, 3};
    experiment.rules.failure.max_failures = -1;
    simulation.Run();
    std::set<std::pair<int, int>> runs;
    std::set<uint32_t> seeds;
    for (const TrialCreated& created : simulation.Entries<TrialCreated>()) {
      runs.emplace(created.config->at("x"), created.repeat);
      seeds.insert(created.seed);
    }
    const TrialTable& trials = simulation.trials();
    EXPECT_THAT((std::vector{runs.size(), seeds.size()}), Each(12));
    EXPECT_EQ(trials.size(), 12);
    EXPECT_EQ(trials[*trials.BestEnded()].repeat->pooled.mean, 3);
  }
}

TEST_F(Repeats, FailuresAreLeftOutOfTheMeanUntilTheyAreTheMost) {
  bool mended = false;
  GivenGrid(4, {3, 3}, [&](Step& step) {
    const double x = step.Number("x");
    step.metrics["score"] = x == 3 && step.repeat == 1 ? NAN : x;
    step.crashes = !mended && x < 3 && step.repeat < x;
  });
  Run();
  EXPECT_EQ(Winner().config->at("x"), 1);
  EXPECT_EQ(Winner().repeat->pooled.count, 2);
  mended = true;
  Restart(true);
  Run();
  EXPECT_EQ(Winner().config->at("x"), 2);
}

TEST_F(Repeats, TheGoalNeedsTheMeanOfAllRepeats) {
  GivenGrid(9, {1, 4}, [](Step& step) {
    const double x = step.Number("x");
    step.metrics["score"] = x == 1 && step.repeat == 0 ? 7 : x;
  }).rules.goal = 5;
  Run();
  EXPECT_EQ(Winner().config->at("x"), 5);
  EXPECT_EQ(Winner().repeat->pooled.count, 4);
  EXPECT_EQ(trials().configs(), 6);
}

TEST_F(Repeats, ACutShortConfigDoesNotWinAndARerunCompletesAndExtendsIt) {
  Experiment& experiment = GivenGrid(
      2, {3, 3},
      [](Step& step) {
        step.metrics["score"] = step.Number("x");
        step.offer = SaveOffer::kNever;
      },
      1, 10);
  experiment.rules.time_budget_s = 44;
  experiment.rules.failure.grace_s = 0;
  Run();
  EXPECT_THAT(Counts(), ElementsAre(3, 2));
  EXPECT_EQ(Winner().config->at("x"), 0);
  experiment.rules.time_budget_s.reset();
  experiment.rules.repeats = {4, 4};
  Restart();
  Run();
  EXPECT_THAT(Counts(), ElementsAre(4, 4));
  EXPECT_EQ(Winner().repeat->pooled.count, 4);
  EXPECT_EQ(Winner().config->at("x"), 1);
}

TEST_F(Repeats, ASchedulerJudgesOnlyFirstRepeatsAndTheOthersRunInFull) {
  GivenGrid(
      3, {3, 3, true},
      [](Step& step) {
        step.metrics["score"] = -step.Number("x") - step.repeat;
      },
      1, 8)
      .scheduler = "asha";
  Run();
  EXPECT_THAT(Iterations(), ElementsAre(8, 8, 8, 1, 1));
  EXPECT_EQ(Winner().repeat->pooled.mean, -1);
}

TEST_F(Repeats, PatienceCountsConfigsAndTheBudgetSparesAllOfTheWinner) {
  Rules& rules = GivenGrid(9, {2, 2}, [](Step& step) {
                   step.metrics["score"] = -std::abs(step.Number("x") - 1);
                 }).rules;
  rules.patience.trials = 3;
  rules.checkpoint.disk_budget = 1;
  Run();
  EXPECT_EQ(trials().size(), 10);
  for (TrialId id = 0; id < 10; ++id)
    EXPECT_EQ(trials().NewestRestorePoint(id).checkpoint.has_value(),
              id / 2 == 1);
}

TEST_F(Repeats, TheSearcherHearsOfEachConfigOnceWithItsMeanAndError) {
  GivenGrid(3, {2, 2}, Misleading);
  Run();
  TrialTable table(run().rules());
  std::vector<Fact> told;
  for (const Entry& entry : record()) {
    std::vector<Fact> facts;
    table.Apply(entry, facts);
    for (Fact& fact : facts) table.TellSearcher(std::move(fact), told);
  }
  ASSERT_EQ(told.size(), 9);
  EXPECT_EQ(told[7].trial, 2);
  EXPECT_EQ(told[7].result.objective, 1);
  EXPECT_THAT(told[7].standard_error, Optional(DoubleEq(3)));
  EXPECT_EQ(told[8].kind, Fact::Kind::kTrialFinished);
}

TEST_F(Repeats, AdaptiveOnesStopOnceTheLeaderIsClear) {
  GivenGrid(6, {1, 8}, [](Step& step) {
    step.metrics["score"] = step.Number("x") + 0.01 * step.repeat;
  });
  Run();
  EXPECT_THAT(Counts(), ElementsAre(1, 1, 1, 1, 1, 4));
}

// `tools/dev bench luck` measures the regret itself, over far more searches.
TEST(AdaptiveRepeats, HalveTheRegretOfOneRunWithinTheirBudget) {
  double single = 0;
  double adaptive = 0;
  for (uint64_t seed = 0; seed < 16; ++seed) {
    single += SearchUnderNoise({1, 1}, 1, seed).regret;
    const NoisySearch search = SearchUnderNoise({1, 8}, 1 + seed % 2 * 7, seed);
    adaptive += search.regret;
    EXPECT_LE(search.runs, 124);
  }
  EXPECT_LT(adaptive, single / 2);
}

class OutcomeConstraints : public Simulated {
 protected:
  Experiment& GivenLimit(int size, int steps, Trainable trainable) {
    Experiment& experiment = Given(1, size, steps, std::move(trainable));
    experiment.rules.scoring.constraints = {
        Formula(Field(Json("{latency} <= 20")))};
    return experiment;
  }
};

TEST_F(OutcomeConstraints, MissingNaNAndTextBreakThemAndAnyReportMayMeetThem) {
  Rules& rules = GivenLimit(7, 3, [](Step& step) {
                   const Json latencies = {21, nullptr, NAN, "slow", 20, 5, 5};
                   if (step.iteration == 2)
                     step.metrics["score"] = 10 - step.trial;
                   if (step.iteration == (step.trial == 4 ? 3 : 1))
                     step.metrics["latency"] = latencies[step.trial];
                 }).rules;
  rules.goal = 6;
  rules.checkpoint.disk_budget = 1;
  Run();
  EXPECT_EQ(trials().size(), 5);
  EXPECT_EQ(trials().BestEnded(), 4);
  EXPECT_FALSE(trials().NewestRestorePoint(0).checkpoint);
}

TEST_F(OutcomeConstraints, IfNoneIsMetTheNearestLeads) {
  GivenLimit(3, 1, [](Step& step) {
    step.metrics = {{"score", step.trial},
                    {"latency", 30 + std::abs(step.trial - 1)}};
  });
  Run();
  EXPECT_EQ(trials().BestEnded(), 1);
  EXPECT_EQ(trials()[1].Summary().violation, 10);
}

TEST_F(OutcomeConstraints, TheBestEpochIsTheBestThatMeetsThem) {
  GivenLimit(1, 6, [](Step& step) {
    step.metrics = {{"score", step.iteration}, {"latency", 5 * step.iteration}};
  }).rules.scoring.counts_best = true;
  Run();
  EXPECT_EQ(trials()[0].Summary().objective, 4);
  EXPECT_EQ(trials()[0].Summary().violation, 0);
  EXPECT_EQ(trials()[0].next_checkpoint, 5);
  EXPECT_NE(trials().checkpoints().Find({0, 3}), nullptr);
}

TEST_F(OutcomeConstraints, TrialsThatBreakThemCrowdNoneOutOfARung) {
  GivenLimit(6, 4, [](Step& step) {
    step.metrics = {{"score", -step.trial},
                    {"latency", step.trial == 4 ? 10 : 30 + step.trial}};
  }).scheduler = "asha";
  Run();
  EXPECT_THAT(Iterations(), ElementsAre(4, 1, 1, 1, 4, 1));
}

}  // namespace
}  // namespace tune::internal::sim
