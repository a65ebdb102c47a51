// Retries, resuming, extending, and which checkpoints are kept.
#include <cmath>

#include "simulator/lib/shorthand.h"

namespace tune::internal::sim {
namespace {

class Recovery : public Simulated {
 protected:
  std::vector<int64_t> StartingIterations() const {
    std::vector<int64_t> starts;
    for (const auto& started : Entries<AttemptStarted>())
      starts.push_back(started.from.iteration);
    return starts;
  }

  // As (trial, index).
  std::vector<std::pair<int, int>> Kept() const {
    std::vector<std::pair<int, int>> kept;
    for (const auto& [key, weights] : disk())
      kept.emplace_back(key.second.trial, key.second.index);
    return kept;
  }
};

using testing::Pair;

Trainable CrashesAt(int64_t iteration, int attempts) {
  return [=](Step& step) {
    ScoreIsIteration(step);
    step.crashes = step.iteration == iteration && step.attempt <= attempts;
  };
}

TEST_F(Recovery, RepeatedStepsAreInTheHistoryAndToldOnce) {
  struct Listener : Scheduler {
    explicit Listener(std::vector<int64_t>& log) : facts(log) {}
    void Observe(const Fact& fact) override {
      if (fact.kind == Fact::Kind::kResult)
        facts.push_back(fact.result.iteration);
    }
    std::vector<Action> Decide(const Occasion& /*occasion*/) const override {
      return {};
    }
    std::vector<int64_t>& facts;
  };
  std::vector<int64_t> facts;
  Experiment& experiment = Given(1, 1, 10, CrashesAt(8, 1));
  experiment.rules.checkpoint.every = 5;
  experiment.rules.failure.max_failures = 1;
  experiment.own_scheduler = [&] { return std::make_unique<Listener>(facts); };
  Run();
  EXPECT_THAT(StartingIterations(), ElementsAre(0, 5));
  EXPECT_THAT(facts, ElementsAre(1, 2, 3, 4, 5, 6, 7, 8, 9, 10));
  EXPECT_EQ(HistoryOf(0).size(), 10);
  EXPECT_EQ(Entries<Result>().size(), 12);
}

TEST_F(Recovery, RetriesSoManyTimesAndAgainOnRequest) {
  Experiment& experiment = Given(1, 1, 10, CrashesAt(5, 4));
  experiment.rules.checkpoint.every = 2;
  experiment.rules.failure.max_failures = 2;
  Run();
  EXPECT_THAT(StartingIterations(), ElementsAre(0, 4, 4));
  Restart();
  Run();
  EXPECT_EQ(trials()[0].status(), TrialStatus::kError);
  Restart(/*retry_failed=*/true);
  Run();
  EXPECT_EQ(trials()[0].end, EndCause::kBound);
}

TEST_F(Recovery, BacksOffWhileOthersUseTheSlot) {
  Given(1, 2, 3, [](Step& step) {
    CrashesAt(1, step.trial == 0 ? 10 : 0)(step);
  }).rules.failure.max_failures = -1;
  RunFor(20);
  EXPECT_EQ(trials()[1].end, EndCause::kBound);
  EXPECT_THAT(core().ExplainWaits(run()).at(0).reason, HasSubstr("backs off"));
  Run();
  EXPECT_EQ(trials()[0].attempts, 11);
  EXPECT_GT(now(), 120);
}

TEST_F(Recovery, GoesBackPastADamagedCheckpoint) {
  Given(1, 1, 10, ScoreIsIteration).rules.checkpoint.every = 2;
  RunUntil([&] { return trials().results() == 7; });
  Restart();
  run().OnEvent({{run().id(), 0, 2},
                 Exited{Exit::kDamaged, "its checkpoint is damaged"}});
  LoseNode(0);
  AddNode({{"cpu", 1}});
  Run();
  EXPECT_THAT(StartingIterations(), ElementsAre(0, 6, 4));
  EXPECT_THAT(Notices(), ElementsAre(HasSubstr("goes back to iteration 4")));
  EXPECT_EQ(trials()[0].end, EndCause::kBound);
}

TEST_F(Recovery, AnInterruptedTrialSavesAndResumesThere) {
  Given(1, 1, 50, ScoreIsIteration).rules.checkpoint.every = 100;
  RunUntil([&] { return trials().results() == 36; });
  run().WindDown({Outcome::kInterrupted, ""});
  Run();
  EXPECT_EQ(trials()[0].status(), TrialStatus::kPending);
  Restart();
  Run();
  EXPECT_THAT(StartingIterations(), ElementsAre(0, testing::Ge(37)));
  EXPECT_EQ(Entries<Result>().size(), 50);
}

TEST_F(Recovery, LosingANodeSpendsNoFailure) {
  Given(1, 1, 10, ScoreIsIteration).rules.checkpoint.every = 3;
  RunFor(5);
  LoseNode(0);
  AddNode({{"cpu", 1}});
  Run();
  EXPECT_THAT(StartingIterations(), ElementsAre(0, 3));
  EXPECT_EQ(trials()[0].end, EndCause::kBound);
}

TEST_F(Recovery, ATrialThatKeepsLosingItsNodeUnsavedIsRemarkedOn) {
  Given(1, 1, 10, ScoreIsIteration);
  for (size_t node = 0; node < 4; ++node) {
    RunFor(3);
    LoseNode(node);
    AddNode({{"cpu", 1}});
  }
  Run();
  EXPECT_THAT(Notices(), ElementsAre(HasSubstr("3 times in a row")));
}

TEST_F(Recovery, AFailureDuringAnInterruptionSpendsNoRetry) {
  Given(1, 1, 10, ScoreIsIteration);
  RunFor(3);
  run().WindDown({Outcome::kInterrupted, ""});
  run().OnEvent({{run().id(), 0, 1}, Exited{Exit::kFailed, "status 143"}});
  EXPECT_EQ(trials()[0].status(), TrialStatus::kPending);
}

TEST_F(Recovery, ATrialWithoutTheMetricStartsAgainWhenItIsRetried) {
  Given(1, 1, 3, [](Step& step) {
    step.metrics[step.attempt == 1 ? "scroe" : "score"] = 1;
  });
  Run();
  Restart(/*retry_failed=*/true);
  Run();
  EXPECT_THAT(StartingIterations(), ElementsAre(0, 0));
  EXPECT_EQ(trials()[0].end, EndCause::kBound);
}

TEST_F(Recovery, TheDiskBudgetSparesWhatAnExtensionNeeds) {
  Experiment& experiment = Given(3, 3, 100, ScoreIsTrial);
  experiment.rules.checkpoint.disk_budget = 1;
  experiment.rules.time_budget_s = 5;
  Run();
  EXPECT_THAT(Kept(), ElementsAre(Pair(0, 0), Pair(1, 0), Pair(2, 0)));
}

TEST_F(Recovery, RaisedBudgetsExtendAFinishedRun) {
  Experiment& experiment = Given(2, 2, 3, [](Step& step) {
    ScoreIsIteration(step);
    if (step.trial == 1) step.offer = SaveOffer::kNever;
  });
  Run();
  Restart();
  Run();
  EXPECT_EQ(Entries<AttemptStarted>().size(), 2);
  experiment.rules.trial_count = 3;
  experiment.rules.stop[0].value = 5;
  Restart();
  Run();
  EXPECT_THAT(Iterations(), ElementsAre(5, 3, 5));
  EXPECT_EQ(Entries<Result>().size(), 13);
  EXPECT_THAT(Notices(), Contains(HasSubstr("will stay finished: 1")));
}

TEST_F(Recovery, KeepsTheBestAndTheLatest) {
  CheckpointRules& rules =
      Given(1, 1, 6, [](Step& step) {
        const std::vector<double> scores = {3, 9, NAN, 5, 0, 1};
        if (step.iteration != 5)
          step.metrics["score"] = scores[step.iteration - 1];
      }).rules.checkpoint;
  rules = {.every = 1, .keep = 2, .score = "score"};
  Run();
  EXPECT_THAT(Kept(), ElementsAre(Pair(0, 1), Pair(0, 3), Pair(0, 5)));
}

TEST_F(Recovery, TheDiskBudgetSparesTheBestTrialAndWhatIsNeeded) {
  Given(2, 6, 4, [](Step& step) {
    step.metrics["score"] = step.trial == 1 ? 1 : 0;
  }).rules.checkpoint = {.every = 1, .disk_budget = 300};
  RunUntil([&] {
    EXPECT_LE(trials().checkpoints().bytes(), 300);
    return false;
  });
  EXPECT_THAT(Kept(), ElementsAre(Pair(1, 3), Pair(4, 3), Pair(5, 3)));
}

}  // namespace
}  // namespace tune::internal::sim
