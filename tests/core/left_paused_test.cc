// What becomes of paused trials when a rule ends the experiment.
#include <functional>
#include <set>
#include <string>

#include "simulator/lib/shorthand.h"

namespace tune::internal::sim {
namespace {

// So a trial that has hardly trained looks best.
void ScoreFallsWithTraining(Step& step) {
  step.metrics["score"] =
      -static_cast<double>(100 * step.iteration + step.trial) / 100;
}

class LeftPaused : public Simulated {
 protected:
  // Those that ended while the scheduler had them paused.
  std::set<TrialId> PausedAtEnd() {
    std::set<TrialId> paused;
    for (TrialId id = 0; id < trials().size(); ++id) {
      if (trials()[id].paused && trials()[id].ended_with_run) paused.insert(id);
    }
    return paused;
  }

  void ExpectPausedCannotWinUntilRerun(const std::function<void()>& lift) {
    Run();
    const std::set<TrialId> paused = PausedAtEnd();
    ASSERT_THAT(paused, testing::Not(IsEmpty()));
    for (const TrialId id : paused) {
      EXPECT_EQ(trials()[id].end, EndCause::kLeftPaused);
      EXPECT_TRUE(trials()[id].pinned);
    }
    Restart();
    Run();
    EXPECT_THAT(Entries<TrialReopened>(), IsEmpty());
    lift();
    Restart();
    Run();
    std::set<TrialId> reopened;
    for (const TrialReopened& entry : Entries<TrialReopened>())
      reopened.insert(entry.trial);
    EXPECT_THAT(reopened, testing::IsSupersetOf(paused));
    EXPECT_THAT(PausedAtEnd(), IsEmpty());
  }
};

class LeftPausedByVerdict : public LeftPaused,
                            public testing::WithParamInterface<std::string> {};

INSTANTIATE_TEST_SUITE_P(
    All, LeftPausedByVerdict,
    testing::Values(
        R"({"type": "auto"})", R"({"type": "asha", "promote": true})",
        R"({"type": "hyperband", "max_t": 9})",
        R"({"type": "median", "hard_stop": false, "min_samples_required": 1})"));

TEST_P(LeftPausedByVerdict, CannotWinAfterFailFast) {
  Experiment& experiment = Given(1, 7, 9, [](Step& step) {
    ScoreFallsWithTraining(step);
    if (step.trial == 1) step.metrics["score"] = -100;
    step.crashes = step.trial == 6;
  });
  experiment.scheduler = Parse(GetParam());
  experiment.rules.failure.fail_fast = true;
  ExpectPausedCannotWinUntilRerun(
      [&] { experiment.rules.failure.fail_fast = false; });
}

TEST_P(LeftPausedByVerdict, CannotWinAfterTheTimeBudget) {
  Experiment& experiment = Given(1, 7, 9, [](Step& step) {
    ScoreFallsWithTraining(step);
    if (step.trial == 1) step.metrics["score"] = -100;
    if (step.trial == 6 && step.iteration == 1) step.seconds = 200;
  });
  experiment.scheduler = Parse(GetParam());
  experiment.rules.time_budget_s = 100;
  ExpectPausedCannotWinUntilRerun(
      [&] { experiment.rules.time_budget_s.reset(); });
}

TEST_F(LeftPaused, TheTrialThatMeetsTheGoalAtARungWins) {
  Experiment& experiment = Given(1, 9, 9, ScoreIsTrial);
  experiment.scheduler = {{"type", "asha"}, {"promote", true}};
  experiment.rules.goal = 2;
  Run();
  EXPECT_EQ(Decisions(Action::Kind::kPause).size(), 3);
  EXPECT_THAT(OfEachTrial(&TrialState::end),
              ElementsAre(EndCause::kLeftPaused, EndCause::kLeftPaused,
                          EndCause::kCutShort));
}

TEST_F(LeftPaused, APopulationThatOnlySharesSlotsMayWin) {
  Experiment& experiment = Given(1, 4, 50, ScoreIsIteration);
  experiment.scheduler = Parse(R"({"type": "pbt", "perturbation_interval": 2,
      "hyperparam_mutations": {"x": {"uniform": [0, 1]}}})");
  experiment.rules.time_budget_s = 30;
  Run();
  EXPECT_THAT(PausedAtEnd(), testing::Not(IsEmpty()));
  EXPECT_THAT(OfEachTrial(&TrialState::end), Each(EndCause::kCutShort));
}

}  // namespace
}  // namespace tune::internal::sim
