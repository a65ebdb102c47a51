// The `auto` scheduler, with the real core.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "simulator/lib/shorthand.h"

namespace tune::internal::sim {
namespace {

constexpr int64_t kSteps = 27;

double FinalScoreOf(const Config& config) {
  return -std::hypot(config.at("x").get<double>() - 0.3,
                     config.at("y").get<double>() - 0.6);
}

void NearFinalScore(Step& step) {
  step.metrics["score"] = FinalScoreOf(step.config) - 1.0 / step.iteration;
}

Experiment UnderAuto(int64_t trials, Trainable trainable = NearFinalScore) {
  Experiment experiment = MakeExperiment(trials, kSteps, std::move(trainable));
  experiment.config =
      Parse(R"({"x": {"uniform": [0, 1]}, "y": {"uniform": [0, 1]}})");
  experiment.searcher = "auto";
  experiment.scheduler = "auto";
  return experiment;
}

// The winner has had its whole training, and every trial has ended.
void ExpectEndsWell(Simulation& simulation, int64_t steps = kSteps) {
  const TrialTable& trials = simulation.trials();
  ASSERT_TRUE(trials.BestEnded());
  EXPECT_EQ(trials[*trials.BestEnded()].iteration, steps);
  for (TrialId id = 0; id < trials.size(); ++id) {
    EXPECT_TRUE(trials[id].end) << id;
    EXPECT_NE(trials[id].end, EndCause::kLeftPaused) << id;
  }
}

class AutoScheduler : public Simulated {
 protected:
  Experiment& GivenAuto(int cpus, int64_t count,
                        Trainable trainable = NearFinalScore) {
    AddNode({{"cpu", cpus}});
    return Add(UnderAuto(count, std::move(trainable)));
  }

  const TrialState& Winner() { return trials()[trials().BestEnded().value()]; }
  size_t Pauses() const { return Decisions(Action::Kind::kPause).size(); }
};

TEST_F(AutoScheduler, FindsAGoodConfigForAFewTrainings) {
  GivenAuto(1, 40);
  Run();
  ExpectEndsWell(*this);
  EXPECT_EQ(trials().size(), 40);
  EXPECT_GT(FinalScoreOf(*Winner().config), -0.05);
  EXPECT_LT(trials().results(), 10 * kSteps);
  EXPECT_THAT(Decisions(Action::Kind::kResume), testing::Not(IsEmpty()));
  for (const Decided& decided : Entries<Decided>())
    EXPECT_NE(decided.reason, "");
}

TEST_F(AutoScheduler, FindsSlowStartersThatEndBest) {
  // The higher x, the worse it starts and the better it ends.
  GivenAuto(1, 60, [](Step& step) {
    const double x = step.Number("x");
    step.metrics["score"] = x - 6 * x / static_cast<double>(step.iteration);
  });
  Run();
  EXPECT_GT(Winner().config->at("x"), 0.9);
}

TEST_F(AutoScheduler, KeepsAWholeTrainingAtHandInASearchWithNoLimit) {
  GivenAuto(1, 0).rules.trial_count.reset();
  RunUntil([&] { return trials().results() >= 5 * kSteps; });
  EXPECT_THAT(Iterations(), Contains(kSteps));
}

TEST(AutoSchedulerTest, PatienceEndsASearchWithNoLimitUnderAnySearcher) {
  for (const char* searcher : {"random", "tpe", "auto"}) {
    SCOPED_TRACE(searcher);
    Simulation simulation;
    simulation.AddNode({{"cpu", 1}});
    Experiment& experiment = simulation.Add(UnderAuto(0));
    experiment.searcher = searcher;
    experiment.rules.trial_count.reset();
    experiment.rules.patience.trials = 3;
    ASSERT_TRUE(
        simulation.RunUntil([&] { return simulation.trials().size() > 100; }));
    ExpectEndsWell(simulation);
  }
}

TEST_F(AutoScheduler, KeepsFinishingRandomConfigsInASearchWithNoLimit) {
  Experiment& experiment = GivenAuto(1, 0);
  experiment.searcher = "random";
  experiment.rules.trial_count.reset();
  RunUntil([&] { return trials().size() >= 240; });
  EXPECT_GE(std::ranges::count(Iterations(), kSteps), 2);
}

TEST_F(AutoScheduler, KeepsEverySlotBusyWhileConfigsRemain) {
  GivenAuto(8, 60);
  RunUntil([&] { return trials().size() == 60; });
  // A step takes a second, and a save an eighth.
  EXPECT_GT(trials().results(), 8 * (now() - 1) / 1.15);
  Run();
  ExpectEndsWell(*this);
}

TEST_F(AutoScheduler, OnlyStopsTrialsThatCannotSave) {
  GivenAuto(2, 30, [](Step& step) {
    NearFinalScore(step);
    step.offer = step.trial % 2 == 0 ? SaveOffer::kNever : SaveOffer::kNotNow;
  });
  Run();
  ExpectEndsWell(*this);
  EXPECT_EQ(Pauses(), 0);
  EXPECT_EQ(Terminated(), 30);
  EXPECT_LT(trials().results(), 18 * kSteps);
}

TEST_F(AutoScheduler, BoundsWhatPausedTrialsHoldOnDisk) {
  GivenAuto(1, 60);
  int64_t most_paused = 0;
  RunUntil([&] {
    most_paused = std::max(most_paused, trials().Count(TrialStatus::kPaused));
    return false;
  });
  EXPECT_EQ(most_paused, 32);
  for (const auto& [checkpoint, weights] : disk())
    EXPECT_EQ(trials()[checkpoint.second.trial].iteration, kSteps);
}

TEST_F(AutoScheduler, PausesNoMoreThanTheDiskBudgetHolds) {
  GivenAuto(1, 30).rules.checkpoint.disk_budget = 600;
  RunUntil([&] { return trials().Count(TrialStatus::kPaused) > 5; });
  ExpectEndsWell(*this);
  EXPECT_GT(Pauses(), 0);
}

TEST(AutoSchedulerTest, RestartsLessOnceARestartIsSlow) {
  const auto resumes = [](double start_s) {
    size_t count = 0;
    for (uint64_t seed = 0; seed < 3; ++seed) {
      std::set<std::pair<TrialId, int>> started;
      Simulation simulation;
      simulation.AddNode({{"cpu", 1}});
      simulation
          .Add(UnderAuto(1000,
                         [&](Step& step) {
                           NearFinalScore(step);
                           if (started.emplace(step.trial, step.attempt).second)
                             step.seconds += start_s;
                         }))
          .rules.study.seed = seed;
      simulation.RunUntil(
          [&] { return simulation.trials().results() >= 5 * kSteps; });
      count += started.size();
    }
    return count;
  };
  const size_t when_free = resumes(0);
  EXPECT_EQ(resumes(0.5), when_free);
  EXPECT_LT(resumes(20), when_free * 2 / 3);
}

class AutoSchedulerInTime
    : public testing::TestWithParam<std::tuple<int, double, bool>> {};

INSTANTIATE_TEST_SUITE_P(All, AutoSchedulerInTime,
                         testing::Combine(testing::Values(1, 4),
                                          testing::Values(40.0, 90.0),
                                          testing::Bool()));

TEST_P(AutoSchedulerInTime, FinishesItsWinnerWithinTheBudget) {
  const auto [slots, budget, saves] = GetParam();
  Simulation simulation;
  simulation.AddNode({{"cpu", slots}});
  Experiment& experiment =
      simulation.Add(UnderAuto(0, [saves = saves](Step& step) {
        NearFinalScore(step);
        if (!saves) step.offer = SaveOffer::kNever;
      }));
  experiment.rules.trial_count.reset();
  experiment.rules.time_budget_s = budget;
  simulation.Run();
  ExpectEndsWell(simulation);
  EXPECT_LT(simulation.now(), budget);
  EXPECT_GT(simulation.now(), budget - 1.3 * kSteps);
}

TEST(AutoSchedulerTest, EndsInTimeThoughLaterStepsAreSlow) {
  // A training takes 226 s.
  for (const double budget : {380.0, 550.0, 800.0}) {
    SCOPED_TRACE(budget);
    Simulation simulation;
    simulation.AddNode({{"cpu", 1}});
    Experiment& experiment = simulation.Add(UnderAuto(0, [](Step& step) {
      NearFinalScore(step);
      if (step.iteration == 20) step.seconds = 200;
    }));
    experiment.rules.trial_count.reset();
    experiment.rules.time_budget_s = budget;
    simulation.Run();
    ExpectEndsWell(simulation);
    EXPECT_LT(simulation.now(), budget);
  }
}

TEST_F(AutoScheduler, FinishesTheFirstTrainingOfATightBudget) {
  // A training takes 99 s, which its first rungs do not show.
  Experiment& experiment = GivenAuto(1, 0, [](Step& step) {
    NearFinalScore(step);
    if (step.iteration > 9) step.seconds = 5;
  });
  experiment.rules.trial_count.reset();
  experiment.rules.time_budget_s = 155;
  Run();
  ExpectEndsWell(*this);
}

TEST_F(AutoScheduler, LetsTrialsEndThatReturnAtARungBeforeMaxT) {
  Experiment& experiment = GivenAuto(1, 30, [](Step& step) {
    NearFinalScore(step);
    step.returns = step.iteration > 9;
  });
  experiment.rules.stop.clear();
  experiment.scheduler = {{"type", "auto"}, {"max_t", 100}};
  Run();
  ExpectEndsWell(*this, 9);
  EXPECT_GT(std::ranges::count(Iterations(), 9), 1);
  for (TrialId id = 0; id < trials().size(); ++id)
    EXPECT_EQ(trials()[id].end == EndCause::kCompleted, Iterations()[id] == 9);
}

TEST_F(AutoScheduler, TrainsOneTrialOnIfNoneCanEndInTime) {
  GivenAuto(1, 100).rules.time_budget_s = 15.5;
  Run();
  EXPECT_THAT(Iterations(), ElementsAre(testing::Ge(15)));
}

TEST_F(AutoScheduler, LearnsTheLengthFromTheFirstTrialWithoutMaxT) {
  GivenAuto(1, 20, [](Step& step) {
    NearFinalScore(step);
    step.returns = step.iteration > kSteps;
  }).rules.stop.clear();
  Run();
  ExpectEndsWell(*this);
  EXPECT_EQ(Iterations()[0], kSteps);
  EXPECT_LT(trials().results(), 10 * kSteps);
}

TEST_F(AutoScheduler, GoesByTimeAttrAndByReportsThatHaveTheMetric) {
  Experiment& experiment = GivenAuto(1, 20, [](Step& step) {
    if (step.iteration % 2 == 0) NearFinalScore(step);
    step.metrics["samples"] = 500 * step.iteration;
  });
  experiment.rules.stop.clear();
  experiment.scheduler = {
      {"type", "auto"}, {"time_attr", "samples"}, {"max_t", 15000}};
  Run();
  ExpectEndsWell(*this, 30);
  EXPECT_THAT(Iterations(), Each(testing::AnyOf(2, 6, 18, 30)));
  EXPECT_THAT(Iterations(), Contains(2));
}

TEST_F(AutoScheduler, StopsNanAndAvoidsFailures) {
  GivenAuto(2, 40, [](Step& step) {
    NearFinalScore(step);
    if (step.Number("x") > 0.7) step.metrics["score"] = NAN;
    step.crashes = step.Number("y") < 0.25 && step.iteration == 1;
  });
  Run();
  ExpectEndsWell(*this);
  EXPECT_GT(FinalScoreOf(*Winner().config), -0.1);
  EXPECT_LT(trials().Count(TrialStatus::kError), 10);
  for (TrialId id = 0; id < trials().size(); ++id) {
    if (trials()[id].config->at("x") > 0.7) {
      EXPECT_LE(trials()[id].iteration, 1);
    }
  }
}

TEST_F(AutoScheduler, TriesEveryCellOfAGrid) {
  Experiment& experiment = GivenAuto(1, 12);
  experiment.config = Parse(R"({"x": {"grid_search": [0, 0.3, 0.6, 0.9]},
                                "y": {"grid_search": [0.1, 0.6, 0.9]}})");
  Run();
  ExpectEndsWell(*this);
  EXPECT_EQ(trials().size(), 12);
  EXPECT_EQ(FinalScoreOf(*Winner().config), 0);
}

TEST_F(AutoScheduler, EndsWellWhenTheSpaceRunsOut) {
  Experiment& experiment = GivenAuto(3, 100);
  experiment.config = Parse(R"({"x": {"choice": [0, 0.3, 0.6, 0.9]},
                                "y": {"choice": [0.1, 0.6, 0.9]}})");
  Run();
  ExpectEndsWell(*this);
  EXPECT_EQ(trials().size(), 12);
  EXPECT_EQ(Entries<RunEnded>().back().reason, "space exhausted");
}

TEST_F(AutoScheduler, TakesASpaceWithNothingToVary) {
  GivenAuto(1, 6, ScoreIsTrial).config = Json::object();
  Run();
  ExpectEndsWell(*this);
  EXPECT_EQ(Winner().id, 5);
}

TEST_F(AutoScheduler, WorksWithAnotherSearcher) {
  GivenAuto(2, 30).searcher = "tpe";
  Run();
  ExpectEndsWell(*this);
  EXPECT_LT(trials().results(), 10 * kSteps);
}

TEST_F(AutoScheduler, CountsATrialThatPatienceEndsAsWhole) {
  Experiment& experiment = GivenAuto(1, 20, [](Step& step) {
    step.metrics["score"] =
        FinalScoreOf(step.config) - 0.01 * std::abs(step.iteration - 10);
  });
  experiment.rules.scoring.counts_best = true;
  experiment.rules.patience.steps = 3;
  Run();
  ExpectEndsWell(*this, 13);
  EXPECT_EQ(Winner().scored->objective, FinalScoreOf(*Winner().config));
}

TEST_F(AutoScheduler, EndsWellWhenPatienceAllowsNoMoreTrials) {
  GivenAuto(1, 1000).rules.patience.trials = 5;
  Run();
  ExpectEndsWell(*this);
  EXPECT_LT(trials().size(), 200);
}

TEST_F(AutoScheduler, LeavesATrialThatTheUserPausedAlone) {
  GivenAuto(1, 12);
  RunUntil([&] { return trials().Count(TrialStatus::kPaused) == 2; });
  const TrialId held = *trials().paused().begin();
  run().Pause(held, true);
  EXPECT_FALSE(RunFor(500));
  EXPECT_EQ(Terminated(), 11);
  EXPECT_EQ(trials()[held].iteration, 1);
  run().Resume(held);
  Run();
  ExpectEndsWell(*this);
}

TEST_F(AutoScheduler, TakesNoTrialThatTheUserStoppedForAWinner) {
  GivenAuto(1, 12);
  RunUntil([&] { return std::ranges::count(Iterations(), 5) > 0; });
  const std::vector<int64_t> steps = Iterations();
  run().StopTrial(std::ranges::find(steps, 5) - steps.begin());
  Run();
  EXPECT_THAT(Iterations(), Contains(kSteps));
}

TEST(AutoSchedulerTest, DecidesTheSameOnOneSlotDespiteCrashes) {
  const auto outcome = [](const Faults& faults, uint64_t seed) {
    Simulation simulation(faults, seed);
    simulation.AddNode({{"cpu", 1}});
    simulation.Add(UnderAuto(16));
    simulation.Run();
    std::map<Config, int64_t> steps;
    for (TrialId id = 0; id < simulation.trials().size(); ++id)
      steps[*simulation.trials()[id].config] =
          simulation.trials()[id].iteration;
    return steps;
  };
  const auto calm = outcome({}, 0);
  for (uint64_t seed = 0; seed < 5; ++seed) {
    EXPECT_EQ(
        outcome({.lost_node = 0.005, .head_restart = 0.01, .latency_s = 0.05},
                seed),
        calm)
        << seed;
  }
}

TEST(AutoSchedulerTest, EndsWellUnderEveryFault) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    Simulation simulation({.trial_crash = 0.01,
                           .damaged_checkpoint = 0.05,
                           .lost_node = 0.002,
                           .head_restart = 0.002,
                           .repeated_messages = 0.02,
                           .ignored_sigterm = 0.2,
                           .latency_s = 0.4},
                          seed);
    simulation.AddNode({{"cpu", 2}});
    simulation.AddNode({{"cpu", 2}});
    Experiment& experiment = simulation.Add(UnderAuto(14));
    experiment.rules.failure.max_failures = -1;
    if (seed % 3 == 0) {
      experiment.rules.group.emplace();
      const Json resources = Parse(R"({"bundles": [{"cpu": 1}, {"cpu": 1}]})");
      experiment.rules.resources = ResourceRequest(Field(resources));
    }
    simulation.Run();
    ExpectEndsWell(simulation);
  }
}

TEST_F(AutoScheduler, AnInterruptAnswersTheTrialsThatAwaitAVerdict) {
  GivenAuto(4, 20);
  RunUntil([&] { return trials().results() >= 6; });
  run().WindDown({Outcome::kInterrupted, "a signal"});
  EXPECT_TRUE(RunFor(3));
  Restart();
  Run();
  ExpectEndsWell(*this);
  EXPECT_EQ(trials().size(), 20);
}

}  // namespace
}  // namespace tune::internal::sim
