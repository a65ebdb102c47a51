#include "simulator/lib/shorthand.h"

namespace tune::internal::sim {
namespace {

class Steered : public Simulated {
 protected:
  TrialStatus StatusOf(TrialId id) { return trials()[id].status(); }

  std::string RefusalToPause(TrialId id) try {
    return run().Pause(id, false);
  } catch (const InputError& error) {
    return std::string("refused: ") + error.what();
  }

  void Change(const std::function<void(Rules&)>& change) {
    Rules rules = run().rules();
    change(rules);
    run().ChangeLimits(rules, {});
  }
};

TEST_F(Steered, APausedTrialFreesItsSlotAndIsAwaitedAcrossARestart) {
  Given(1, 2, 10, ScoreIsIteration);
  RunUntil([&] { return trials().results() == 4; });
  run().Pause(0, false);
  EXPECT_FALSE(RunFor(100));
  EXPECT_THAT(Iterations(), ElementsAre(testing::Le(6), 10));
  Restart();
  EXPECT_FALSE(RunFor(100));
  EXPECT_EQ(StatusOf(0), TrialStatus::kPaused);
  EXPECT_THAT(core().ExplainWaits(run()).at(0).reason, HasSubstr("resume"));
  run().Resume(0);
  Run();
  EXPECT_EQ(Entries<Result>().size(), 20);
}

TEST_F(Steered, AResumeBeforeTheSaveCancelsThePause) {
  Given(1, 1, 10, ScoreIsIteration);
  RunFor(3.5);
  EXPECT_THROW(run().Resume(0), InputError);
  run().Pause(0, false);
  run().Resume(0);
  Run();
  EXPECT_EQ(trials()[0].attempts, 1);
  EXPECT_THAT(RefusalToPause(0), HasSubstr("refused: trial 0 has ended"));
}

TEST_F(Steered, ATrialThatCannotSaveLosesNothing) {
  Given(1, 1, 10, [](Step& step) {
    ScoreIsIteration(step);
    step.seconds = 5;
    step.offer = SaveOffer::kNever;
  });
  RunFor(2);
  run().Pause(0, false);
  RunFor(10);
  EXPECT_TRUE(Entries<ResumedByUser>().at(0).cannot_save);
  EXPECT_THAT(RefusalToPause(0), HasSubstr("refused: trial 0 cannot save"));
  Run();
  EXPECT_EQ(trials()[0].attempts, 1);
}

TEST_F(Steered, APauseWaitsForAReportThatCanSave) {
  Given(1, 1, 12, [](Step& step) {
    ScoreIsIteration(step);
    step.offer =
        step.iteration % 5 == 0 ? SaveOffer::kOnRequest : SaveOffer::kNotNow;
  });
  RunUntil([&] { return trials().results() == 2; });
  EXPECT_THAT(RefusalToPause(0), HasSubstr("has offered no checkpoint"));
  RunUntil([&] { return trials().results() == 6; });
  run().Pause(0, false);
  RunFor(100);
  EXPECT_THAT(Iterations(), ElementsAre(10));
}

TEST_F(Steered, TheSchedulerDoesNotUndoAPauseButTheUserMayOverruleIt) {
  // Trials 3 to 7 form the first bracket that pauses, and 7 is its best.
  Given(1, 8, 9, ScoreIsTrial).scheduler = {{"type", "hyperband"},
                                            {"max_t", 9}};
  RunUntil([&] { return trials().Count(TrialStatus::kPaused) == 1; });
  run().Pause(3, false);
  EXPECT_THAT(run().Resume(3), HasSubstr("scheduler"));
  EXPECT_EQ(StatusOf(3), TrialStatus::kPaused);
  run().Resume(3);
  EXPECT_EQ(StatusOf(3), TrialStatus::kPending);
  RunUntil([&] { return trials().size() == 8 && trials()[7].attempt_open; });
  run().Pause(7, true);
  EXPECT_FALSE(RunFor(100));
  EXPECT_EQ(StatusOf(7), TrialStatus::kPaused);
  run().Resume(7);
  Run();
  EXPECT_EQ(trials()[3].iteration, 9);
  EXPECT_EQ(trials()[7].iteration, 9);
}

TEST_F(Steered, LoweredLimitsEndNoTrial) {
  Given(3, 10, 10, ScoreIsIteration);
  RunFor(3);
  Change([](Rules& rules) { rules.trial_count = 1; });
  Run();
  EXPECT_THAT(Iterations(), ElementsAre(10, 10, 10));
}

TEST_F(Steered, ARunningTrialStopsAndSavesRightAtANewGoal) {
  Given(1, 1, 100, ScoreIsIteration);
  RunFor(3);
  Change([](Rules& rules) { rules.goal = 7; });
  Run();
  EXPECT_THAT(Iterations(), ElementsAre(7));
  EXPECT_EQ(trials().NewestRestorePoint(0).position.iteration, 7);
}

// The simulator's auditor checks every history meanwhile.
TEST(Steering, PausesAtAnyMomentHarmNoSchedulerAndNoGroup) {
  const Json schedulers = Parse(R"([
    "fifo", {"type": "hyperband", "max_t": 9}, {"type": "asha", "max_t": 9},
    {"type": "pbt", "perturbation_interval": 2, "synch": true,
     "hyperparam_mutations": {"lr": {"uniform": [0, 1]}}},
    {"type": "pbt", "perturbation_interval": 2,
     "hyperparam_mutations": {"lr": {"uniform": [0, 1]}}}])");
  for (uint64_t seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    Simulation simulation({.head_restart = 0.004, .latency_s = 0.3}, seed);
    simulation.AddNode({{"cpu", 4}});
    Experiment& experiment = simulation.Add(MakeExperiment(5, 9, ScoreIsTrial));
    experiment.scheduler = schedulers[seed % schedulers.size()];
    if (seed % 2 == 1) {
      const Json ranks = Parse(R"({"bundles": [{"cpu": 1}, {"cpu": 1}]})");
      experiment.rules.resources = ResourceRequest(Field(ranks));
      experiment.rules.group.emplace();
    }
    Random random(seed);
    while (!simulation.RunFor(2 * random.Unit())) {
      ASSERT_LT(simulation.now(), 5000);
      const TrialTable& trials = simulation.trials();
      if (trials.size() == 0) continue;
      const TrialState& trial =
          trials[static_cast<TrialId>(random.Below(trials.size()))];
      if (trial.held) {
        simulation.run().Resume(trial.id);
      } else if (!trial.end) {
        simulation.run().Pause(trial.id, true);
      }
    }
    std::set<TrialId> held;
    for (const Entry& entry : simulation.record()) {
      if (std::holds_alternative<PausedByUser>(entry))
        held.insert(*TrialOf(entry));
      if (std::holds_alternative<ResumedByUser>(entry))
        held.erase(*TrialOf(entry));
      if (const auto* started = std::get_if<AttemptStarted>(&entry)) {
        EXPECT_FALSE(held.contains(started->trial));
      }
    }
    EXPECT_EQ(simulation.trials().Count(TrialStatus::kTerminated), 5);
    for (const TrialEnded& ended : simulation.Entries<TrialEnded>())
      EXPECT_NE(ended.cause, EndCause::kLeftPaused);
    if (simulation.restarts() == 0) {
      EXPECT_THAT(simulation.Entries<StepsLost>(), IsEmpty());
    }
  }
}

}  // namespace
}  // namespace tune::internal::sim
