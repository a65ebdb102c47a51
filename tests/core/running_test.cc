// How trials and experiments run and end.
#include "simulator/lib/shorthand.h"

namespace tune::internal::sim {
namespace {

using Running = Simulated;

TEST(Seeds, GiveTheSameTrialsOnAnySlotsAndAcrossAResume) {
  const auto trials_on = [](int cpus, bool resumes) {
    Simulation simulation;
    simulation.AddNode({{"cpu", cpus}});
    simulation.Add(MakeExperiment(20, 2, ScoreIsIteration)).config = {
        {"x", {{"uniform", {0, 1}}}}};
    simulation.RunFor(5);
    if (resumes) simulation.Restart();
    simulation.Run();
    std::set<std::tuple<TrialId, uint32_t, double>> trials;
    for (const auto& created : simulation.Entries<TrialCreated>()) {
      trials.emplace(created.trial, created.seed, created.config->at("x"));
    }
    return trials;
  };
  EXPECT_EQ(trials_on(1, false).size(), 20);
  EXPECT_EQ(trials_on(8, false), trials_on(1, false));
  EXPECT_EQ(trials_on(3, true), trials_on(1, false));
}

TEST_F(Running, CreatesTrialsOnlyAsSlotsComeFree) {
  Given(2, 1000, 5, ScoreIsIteration);
  RunFor(3);
  EXPECT_EQ(trials().size(), 2);
}

TEST_F(Running, KeepsToMaxConcurrentTrials) {
  Given(8, 6, 5, ScoreIsIteration).rules.max_concurrent_trials = 3;
  RunFor(2);
  EXPECT_THAT(run().progress().running, ElementsAre(0, 1, 2));
  Run();
  EXPECT_EQ(Terminated(), 6);
}

TEST_F(Running, TakesAMetricThatComesInEveryFifthReport) {
  Given(1, 2, 12, [](Step& step) {
    if (step.iteration % 5 == 0) step.metrics["score"] = -step.trial;
  }).scheduler = "asha";
  Run();
  EXPECT_EQ(Terminated(), 2);
  EXPECT_THAT(Iterations(), ElementsAre(12, 5));
}

TEST_F(Running, ListsTheNamesThatCameIfTheMetricNeverDid) {
  Given(1, 1, 3, [](Step& step) {
    step.metrics = {{"scroe", 1}, {"val", {{"loss", 2}}}};
  });
  Run();
  EXPECT_THAT(trials()[0].error, AllOf(HasSubstr(R"(did you mean "scroe")"),
                                       HasSubstr("val/loss")));
}

TEST_F(Running, FailsATrialThatEndsWithoutAResult) {
  Given(1, 1, 3, [](Step& step) { step.returns = true; });
  Run();
  EXPECT_THAT(trials()[0].error, HasSubstr("it reported nothing"));
}

void SecondTrialCrashes(Step& step) {
  ScoreIsIteration(step);
  step.crashes = step.trial == 1 && step.iteration == 2;
}

TEST_F(Running, ACrashFailsOneTrialAlone) {
  Given(2, 4, 10, SecondTrialCrashes);
  Run();
  EXPECT_THAT(OfEachTrial(&TrialState::error),
              ElementsAre("", "it crashed", "", ""));
  EXPECT_EQ(Terminated(), 3);
}

TEST_F(Running, FailFastEndsTheOthers) {
  Given(2, 4, 10, SecondTrialCrashes).rules.failure.fail_fast = true;
  Run();
  EXPECT_THAT(OfEachTrial(&TrialState::end),
              ElementsAre(EndCause::kAborted, EndCause::kFailed));
  EXPECT_THAT(run().ended()->reason, HasSubstr("fail_fast"));
  EXPECT_LT(now(), 3);
}

TEST_F(Running, EndsAfterMaxFailedTrials) {
  Given(1, 10, 1, [](Step& step) {
    step.crashes = true;
  }).rules.failure.max_failed_trials = 3;
  Run();
  EXPECT_EQ(trials().size(), 3);
}

TEST_F(Running, SavesTheTrialThatMeetsTheGoalAndEnds) {
  Given(1, 10, 100, ScoreIsIteration).rules.goal = 7;
  Run();
  EXPECT_THAT(Iterations(), ElementsAre(7));
  EXPECT_EQ(Entries<CheckpointSaved>().at(0).checkpoint.position.iteration, 7);
  EXPECT_THAT(run().ended()->reason, HasSubstr("goal"));
}

TEST_F(Running, TheTimeBudgetSpansRunsAndCanBeRaised) {
  Experiment& experiment = Given(1, 1, 1000, ScoreIsIteration);
  experiment.rules.time_budget_s = 10;
  RunFor(6);
  run().WindDown({Outcome::kInterrupted, ""});
  Run();
  Restart();
  Run();
  EXPECT_NEAR(now(), 11, 1.5);
  EXPECT_EQ(trials()[0].end, EndCause::kCutShort);
  experiment.rules.time_budget_s = 20;
  Restart();
  Run();
  EXPECT_NEAR(trials()[0].iteration, 20, 1);
  EXPECT_EQ(std::ssize(Entries<Result>()), trials()[0].iteration);
}

TEST_F(Running, TheUserStopsOneTrial) {
  Given(2, 2, 10, ScoreIsIteration);
  RunUntil([&] { return trials().results() == 6; });
  EXPECT_TRUE(run().StopTrial(1));
  EXPECT_FALSE(run().StopTrial(1));
  EXPECT_FALSE(run().StopTrial(2));
  Run();
  EXPECT_THAT(Iterations(), ElementsAre(10, 3));
}

TEST_F(Running, AStopperEndsTrialsAndTheExperiment) {
  struct Impatient : Stopper {
    Verdict Decide(const Result& result) const override {
      if (result.trial == 2) return Verdict::kStopExperiment;
      return result.iteration == 3 ? Verdict::kStopTrial : Verdict::kContinue;
    }
  };
  Given(1, 10, 10, ScoreIsIteration).stopper = [] {
    return std::make_unique<Impatient>();
  };
  Run();
  EXPECT_THAT(Iterations(), ElementsAre(3, 3, 1));
  EXPECT_EQ(disk().size(), 3);
}

TEST_F(Running, BlamesASchedulerThatNamesNoTrial) {
  struct Confused : Scheduler {
    void Observe(const Fact& /*fact*/) override {}
    std::vector<Action> Decide(const Occasion& /*occasion*/) const override {
      return {{Action::Kind::kStop, 99}};
    }
  };
  Given(1, 1, 1, ScoreIsIteration).own_scheduler = [] {
    return std::make_unique<Confused>();
  };
  Run();
  EXPECT_EQ(run().ended()->outcome, Outcome::kFailed);
  EXPECT_THAT(run().ended()->reason, HasSubstr("the scheduler named trial 99"));
}

}  // namespace
}  // namespace tune::internal::sim
