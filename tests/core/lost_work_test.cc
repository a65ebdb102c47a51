// Automatic checkpoints, and what is said of steps that are lost.
#include <tuple>
#include <utility>
#include <vector>

#include "base/random.h"
#include "simulator/lib/shorthand.h"

namespace tune::internal::sim {
namespace {

void TakesFourMinutes(Step& step) {
  step.metrics["score"] = Random(DeriveSeed(step.trial, step.iteration)).Unit();
  step.seconds = 240;
}

class LostWork : public Simulated {
 protected:
  // The iterations of the checkpoints that were saved, or that are left.
  std::vector<int64_t> SavedAt(bool only_kept = false) {
    std::vector<int64_t> iterations;
    for (const CheckpointSaved& saved : Entries<CheckpointSaved>()) {
      if (!only_kept ||
          trials().checkpoints().Find(saved.checkpoint.id) != nullptr)
        iterations.push_back(saved.checkpoint.position.iteration);
    }
    return iterations;
  }
  // How many steps, and back to which iteration.
  std::vector<std::pair<int64_t, int64_t>> Losses() const {
    std::vector<std::pair<int64_t, int64_t>> losses;
    for (const StepsLost& lost : Entries<StepsLost>())
      losses.emplace_back(lost.steps, lost.iteration);
    return losses;
  }
  void RunToStep(int64_t step) {
    RunUntil(
        [&] { return trials().size() > 0 && trials()[0].iteration == step; });
  }
};

using testing::Pair;

TEST_F(LostWork, OnlyTheNewestAutomaticCheckpointIsKept) {
  Given(1, 1, 10, TakesFourMinutes);
  RunToStep(8);
  EXPECT_THAT(SavedAt(true), ElementsAre(6));
  Restart();
  Run();
  EXPECT_THAT(Losses(), ElementsAre(Pair(2, 6)));
  EXPECT_THAT(SavedAt(), ElementsAre(3, 6, 9, 10));
  EXPECT_THAT(SavedAt(true), ElementsAre(10));
}

TEST_F(LostWork, AGroupSavesAutomaticallyAtOneStep) {
  Experiment& experiment = Given(2, 1, 7, [](Step& step) {
    TakesFourMinutes(step);
    step.seconds -= 100 * step.rank;
  });
  const Json resources = {
      {"bundles", Json::array_t(2, Json::object({{"cpu", 1}}))}};
  experiment.rules.resources = ResourceRequest(Field(resources));
  experiment.rules.group.emplace();
  Run();
  EXPECT_THAT(SavedAt(), ElementsAre(3, 6, 7));
  EXPECT_THAT(SavedAt(true), ElementsAre(7));
}

TEST_F(LostWork, APeriodTakesThePlaceOfAutomaticSaves) {
  Given(1, 1, 10, TakesFourMinutes).rules.checkpoint.every = 8;
  Run();
  EXPECT_THAT(SavedAt(), ElementsAre(8, 10));
}

TEST_F(LostWork, AnAutomaticCheckpointOfTheLastStepCountsAsRegular) {
  Given(1, 1, 10, [](Step& step) {
    TakesFourMinutes(step);
    step.returns = step.iteration == 4;
  });
  Run();
  EXPECT_THAT(SavedAt(true), ElementsAre(3));
  EXPECT_FALSE(trials().checkpoints().IsAutomatic({0, 0}));
  EXPECT_THAT(Notices(), IsEmpty());
}

TEST(AutomaticCheckpoints, ChangeNoDecisionAndDisplaceNoOtherCheckpoint) {
  // Each decision with its source's iteration, and the checkpoints that are
  // left.
  const auto outcome = [](bool automatic, int cpus) {
    Simulation simulation;
    simulation.AddNode({{"cpu", cpus}});
    Experiment& experiment =
        simulation.Add(MakeExperiment(3, 22, [](Step& step) {
          TakesFourMinutes(step);
          // So far apart that the time of a save changes no order.
          step.seconds +=
              step.iteration == 1 ? 70.0 * static_cast<double>(step.trial) : 0;
        }));
    experiment.scheduler = Parse(R"({"type": "pbt", "perturbation_interval": 4,
        "hyperparam_mutations": {"rate": {"uniform": [0, 1]}}})");
    experiment.rules.checkpoint.keep = 1;
    experiment.rules.checkpoint.disk_budget = 300;
    if (!automatic) experiment.rules.checkpoint.every_s = 0;
    simulation.Run();
    std::vector<std::tuple<TrialId, TrialId, int64_t, Json>> facts;
    for (const AttemptStarted& started : simulation.Entries<AttemptStarted>())
      facts.emplace_back(started.trial, -1, started.from.iteration,
                         *started.config);
    for (const Action& clone : simulation.Decisions(Action::Kind::kClone))
      facts.emplace_back(clone.trial, clone.donor, 0, clone.config);
    EXPECT_FALSE(simulation.Decisions(Action::Kind::kClone).empty());
    bool any_automatic = false;
    for (const CheckpointSaved& saved : simulation.Entries<CheckpointSaved>()) {
      any_automatic |= saved.automatic;
      if (simulation.trials().checkpoints().Find(saved.checkpoint.id) !=
          nullptr)
        facts.emplace_back(saved.checkpoint.id.trial, -2,
                           saved.checkpoint.position.iteration, nullptr);
    }
    EXPECT_EQ(any_automatic, automatic);
    return facts;
  };
  for (const int cpus : {1, 3})
    EXPECT_EQ(outcome(true, cpus), outcome(false, cpus));
}

TEST(AutomaticCheckpoints, GoFirstOverTheBudgetAndNeverPushOutOthers) {
  CheckpointTable table;
  table.Add({.checkpoint = {.id = {0, 0}, .bytes = 10}});
  for (const TrialId trial : {1, 2})
    table.Add(
        {.checkpoint = {.id = {trial, 0}, .bytes = 10}, .automatic = true});
  table.Pin({2, 0});
  const auto none = [](const Checkpoint& /*checkpoint*/) { return false; };
  EXPECT_THAT(table.PickVictims(30, none), IsEmpty());
  EXPECT_THAT(table.PickVictims(10, none), ElementsAre(CheckpointId{1, 0}));
}

TEST_F(LostWork, ACrashIsToldOnlyIfTheTrialGoesOn) {
  Rules& rules = Given(1, 1, 10, [](Step& step) {
                   ScoreIsIteration(step);
                   step.crashes =
                       step.iteration == 5 + step.attempt && step.attempt < 3;
                 }).rules;
  rules.checkpoint.every = 4;
  rules.failure.max_failures = 1;
  Run();
  EXPECT_THAT(Losses(), ElementsAre(Pair(1, 4)));
  Restart(true);
  Run();
  EXPECT_THAT(Losses(), ElementsAre(Pair(1, 4), Pair(2, 4)));
}

TEST_F(LostWork, ALostNodeIsTold) {
  Given(1, 1, 10, ScoreIsIteration);
  RunToStep(4);
  LoseNode(0);
  EXPECT_THAT(Losses(), ElementsAre(Pair(4, 0)));
}

TEST_F(LostWork, AGracePeriodThatRunsOutIsToldOnce) {
  Given(1, 1, 10, TakesFourMinutes);
  RunToStep(5);
  run().WindDown({Outcome::kInterrupted, ""});
  Run();
  Restart();
  Run();
  EXPECT_THAT(Losses(), ElementsAre(Pair(2, 3)));
}

TEST_F(LostWork, APatientEndLosesNothingEvenOfATrialInItsFirstStep) {
  Given(1, 2, 10, TakesFourMinutes);
  RunToStep(1);
  AddNode({{"cpu", 1}});
  RunFor(10);
  EXPECT_TRUE(run().WindDownPatiently({Outcome::kInterrupted, ""}, false));
  Run();
  EXPECT_THAT(SavedAt(), ElementsAre(2, 1));
  EXPECT_THAT(Losses(), IsEmpty());
  EXPECT_THAT(
      Notices(),
      ElementsAre(HasSubstr("trial 0 to end step 2, trial 1 to end step 1")));
}

TEST_F(LostWork, TrialsThatCannotSaveAreNotWaitedFor) {
  Given(1, 1, 10, [](Step& step) {
    TakesFourMinutes(step);
    step.offer = SaveOffer::kNotNow;
  });
  RunToStep(4);
  EXPECT_FALSE(run().WindDownPatiently({Outcome::kInterrupted, ""}, false));
  EXPECT_TRUE(RunFor(5));
  EXPECT_THAT(Losses(), ElementsAre(Pair(4, 0)));
}

}  // namespace
}  // namespace tune::internal::sim
