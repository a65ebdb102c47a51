// `scope` and `patience`.
#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include "simulator/lib/shorthand.h"

namespace tune::internal::sim {
namespace {

// Trial t peaks at step 3 with a score of t, and the higher it peaks, the
// further it falls.
void Overfit(Step& step) {
  step.metrics["score"] =
      step.trial - (1 + 2 * step.trial) * std::abs(step.iteration - 3);
}

std::vector<int64_t> KeptIterations(const TrialTable& trials, TrialId trial) {
  std::vector<int64_t> kept;
  for (int64_t index = 0; index < trials[trial].next_checkpoint; ++index) {
    if (const Checkpoint* found = trials.checkpoints().Find({trial, index}))
      kept.push_back(found->position.iteration);
  }
  return kept;
}

using ScopeAll = Simulated;

TEST_F(ScopeAll, ATrialCountsAsItsBestResultAndKeepsOnlyThatAndItsLast) {
  Given(2, 3, 6, Overfit).rules.scoring.counts_best = true;
  Run();
  EXPECT_EQ(trials().BestEnded(), 2);
  EXPECT_EQ(trials()[2].Summary().objective, 2);
  EXPECT_THAT(KeptIterations(trials(), 2), ElementsAre(3, 6));
  EXPECT_EQ(trials()[2].next_checkpoint, 4);
}

TEST_F(ScopeAll, KeepAndTheBudgetSpareTheWinnersBest) {
  Rules& rules = Given(1, 3, 6, Overfit).rules;
  rules.scoring.counts_best = true;
  rules.checkpoint = {.every = 1, .keep = 1, .disk_budget = 1};
  Run();
  EXPECT_THAT(KeptIterations(trials(), 1), IsEmpty());
  EXPECT_THAT(KeptIterations(trials(), 2), ElementsAre(3, 6));
}

TEST_F(ScopeAll, ALastResultIsSavedWithoutAtEndOnlyIfItIsTheBest) {
  Rules& rules = Given(1, 2, 4, [](Step& step) {
                   step.metrics["score"] =
                       step.trial == 0 ? step.iteration : -step.iteration;
                 }).rules;
  rules.scoring.counts_best = true;
  rules.checkpoint.at_end = false;
  Run();
  EXPECT_THAT(KeptIterations(trials(), 0), ElementsAre(4));
  EXPECT_THAT(KeptIterations(trials(), 1), ElementsAre(1));
}

TEST_F(ScopeAll, TheSchedulerJudgesTheBestSoFarAndNaNUndoesNothing) {
  Experiment& experiment = Given(1, 4, 8, [](Step& step) {
    Overfit(step);
    if (step.trial == 3 && step.iteration > 3) step.metrics["score"] = NAN;
  });
  experiment.rules.scoring.counts_best = true;
  experiment.scheduler = {{"type", "asha"}, {"grace_period", 5}};
  Run();
  EXPECT_THAT(Iterations(), Each(8));
  EXPECT_EQ(trials().BestEnded(), 3);
}

TEST(ScopeAndPatience, HoldForGroupsAndUnderFaults) {
  for (uint64_t seed = 0; seed < 30; ++seed) {
    Simulation simulation({.trial_crash = 0.03,
                           .lost_node = 0.003,
                           .head_restart = 0.01,
                           .latency_s = 0.2},
                          seed);
    simulation.AddNode({{"cpu", 4}});
    Rules& rules = simulation.Add(MakeExperiment(3, 20, Overfit)).rules;
    rules.scoring.counts_best = true;
    rules.patience.steps = 4;
    rules.failure.max_failures = -1;
    rules.checkpoint = {.every = seed % 3 == 0 ? 0 : 2, .keep = 1};
    if (seed % 2 == 1) {
      rules.resources = ResourceRequest(
          Field(Parse(R"({"bundles": [{"cpu": 1}, {"cpu": 1}]})")));
      rules.group.emplace();
    }
    simulation.Run();
    for (TrialId id = 0; id < 3; ++id) {
      EXPECT_THAT(KeptIterations(simulation.trials(), id), ElementsAre(3, 7))
          << "seed " << seed;
      EXPECT_EQ(simulation.trials()[id].Summary().objective, id);
    }
  }
}

using Patience = Simulated;

TEST_F(Patience, StepsAreResultsWithTheMetricAndAGainStartsThemAnew) {
  Given(1, 1, 100, [](Step& step) {
    const std::vector<double> scores = {1, 1, NAN, 2, 0, 2, 1, 9};
    if (step.iteration % 2 == 0)
      step.metrics["score"] = scores.at(step.iteration / 2 - 1);
  }).rules.patience.steps = 3;
  Run();
  EXPECT_THAT(Iterations(), ElementsAre(14));
  EXPECT_TRUE(MayWin(trials()[0].end));
  EXPECT_THAT(Notices(), Contains(HasSubstr("not improved in 3 steps")));
}

TEST_F(Patience, TheSearchEndsAfterTrialsWithoutGainAndGoesOnIfItIsRaised) {
  Experiment& experiment = Given(1, 100, 1, [](Step& step) {
    step.metrics["score"] = step.trial == 6 ? 9 : std::min<int>(step.trial, 2);
  });
  experiment.rules.patience.trials = 3;
  Run();
  EXPECT_EQ(trials().size(), 6);
  EXPECT_EQ(run().ended()->reason, "score has not improved in 3 trials");
  Restart();
  Run();
  EXPECT_EQ(trials().size(), 6);
  experiment.rules.patience.trials = 4;
  Restart();
  Run();
  EXPECT_EQ(trials().size(), 11);
}

TEST(GainCounter, TrialsThatAreCutBeforeAnyFinishesDoNotCount) {
  GainCounter gains;
  for (const double loss : {1, 2, 3})
    gains.OnEnded({.fallback = true, .loss = loss});
  EXPECT_EQ(gains.trials_without_gain(), 0);
  gains.OnEnded({.loss = 5, .trial = 9});
  gains.OnEnded({.loss = 5, .trial = 8});
  gains.OnEnded({.fallback = true, .loss = 0});
  gains.OnEnded({.unscored = true});
  EXPECT_EQ(gains.trials_without_gain(), 3);
}

}  // namespace
}  // namespace tune::internal::sim
