// Workers that outlive their head: the real core, attempts, lease and backlog.
#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <set>
#include <stdexcept>
#include <utility>

#include "simulator/lib/shorthand.h"

namespace tune::internal::sim {
namespace {

#ifdef NDEBUG
constexpr uint64_t kOutlivingSeeds = 1000;
#else
constexpr uint64_t kOutlivingSeeds = 100;
#endif

// One trial of 40 steps of a second, on the first of two nodes.
class Outliving : public testing::Test, protected Simulation {
 protected:
  using Simulation::Run;

  Outliving() : Simulation({.outlive_s = 100}) {
    AddNode({{"cpu", 1}});
    AddNode({{"cpu", 1}});
  }

  Experiment& GivenOffer(SaveOffer offer) {
    return Add(MakeExperiment(1, 40, [this, offer](Step& step) {
      ScoreIsIteration(step);
      step.offer = offer;
      ++steps_;
    }));
  }

  void ExpectNothingRepeated() {
    EXPECT_EQ(trials()[0].end, EndCause::kBound);
    EXPECT_EQ(trials()[0].attempts, 1);
    EXPECT_EQ(Entries<Result>().size(), 40);
    EXPECT_EQ(steps_, 40);
  }

  int steps_ = 0;  // That were begun.
};

TEST_F(Outliving, ATrialThatCannotSaveTrainsOnAndIsAdopted) {
  GivenOffer(SaveOffer::kNever);
  RunFor(5);
  RunHeadless(20);
  EXPECT_GE(steps_, 25);
  Run();
  ExpectNothingRepeated();
}

TEST_F(Outliving, CheckpointsMadeMeanwhileAreRecorded) {
  GivenOffer(SaveOffer::kOnRequest).rules.checkpoint.every = 2;
  RunFor(5);
  RunHeadless(20);
  EXPECT_GE(steps_, 20);
  Run();
  ExpectNothingRepeated();
  EXPECT_EQ(Entries<CheckpointSaved>().size(), 20);
}

TEST_F(Outliving, ATrialThatEndsMeanwhileIsNotRunAgain) {
  GivenOffer(SaveOffer::kOnRequest);
  RunFor(5);
  RunHeadless(60);
  EXPECT_EQ(steps_, 40);
  Run();
  ExpectNothingRepeated();
  EXPECT_EQ(disk().size(), 1);
}

TEST_F(Outliving, ATrialWaitsAtItsHorizonForTheNextHead) {
  GivenOffer(SaveOffer::kNever).scheduler = {{"type", "asha"},
                                             {"grace_period", 10}};
  RunFor(5);
  RunHeadless(30);
  EXPECT_EQ(steps_, 10);
  Run();
  EXPECT_EQ(trials()[0].attempts, 1);
  EXPECT_EQ(steps_, 40);
}

TEST_F(Outliving, ATrialThatMetABoundWhichIsThenRaisedGoesOn) {
  Experiment& experiment = GivenOffer(SaveOffer::kOnRequest);
  experiment.rules.stop[0].value = 10;
  RunFor(5);
  RunHeadless(20);
  experiment.rules.stop[0].value = 40;
  Run();
  EXPECT_EQ(trials()[0].iteration, 40);
  EXPECT_EQ(steps_, 40);
}

TEST_F(Outliving, ATrialThatIsStoppedBeforeItsWorkerIsBackEnds) {
  GivenOffer(SaveOffer::kNever);
  RunFor(5);
  RunHeadless(2);
  Restart();
  EXPECT_TRUE(run().StopTrial(0));
  Run();
  EXPECT_EQ(trials()[0].end, EndCause::kStoppedByUser);
  EXPECT_LT(steps_, 12);
}

TEST_F(Outliving, AHeadThatLeavesDoesNotHaltItsTrials) {
  GivenOffer(SaveOffer::kOnRequest);
  RunFor(5);
  EXPECT_EQ(run().LeaveRunning(NodeId{-1}), 1);
  run().WindDown({Outcome::kInterrupted, ""});
  Run();
  EXPECT_THAT(Entries<AttemptEnded>(), IsEmpty());
  RunHeadless(10);
  Run();
  ExpectNothingRepeated();
}

TEST_F(Outliving, ARunThatFailsDoesNotHaltItsTrials) {
  GivenOffer(SaveOffer::kNever);
  RunFor(5);
  run().LeaveRunningOnFailure(NodeId{-1});
  run().WindDown({Outcome::kFailed, "a wrong setting"});
  Run();
  RunHeadless(10);
  Run();
  ExpectNothingRepeated();
}

// Throws at the tenth step.
class BrokenStopper : public Stopper {
  Verdict Decide(const Result& result) const override {
    if (result.iteration == 10) throw std::runtime_error("broken");
    return Verdict::kContinue;
  }
};

TEST_F(Outliving, ATrialThatAFailedStopperOwesADecisionSavesAndStops) {
  GivenOffer(SaveOffer::kOnRequest).stopper = [] {
    return std::make_unique<BrokenStopper>();
  };
  RunFor(5);
  run().LeaveRunningOnFailure(NodeId{-1});
  Run();
  EXPECT_EQ(run().left_running(), 0);
  EXPECT_FALSE(trials()[0].attempt_open);
  EXPECT_EQ(trials().NewestRestorePoint(0).position.iteration, 10);
}

TEST_F(Outliving, TheTimeRunsOut) {
  GivenOffer(SaveOffer::kNever).rules.stop[0].value = 200;
  RunFor(5);
  RunHeadless(150);
  EXPECT_NEAR(steps_, 105, 2);
  Run();
  EXPECT_EQ(trials()[0].attempts, 2);
  EXPECT_EQ(trials()[0].failures, 0);
}

TEST_F(Outliving, AWorkerThatIsCutOffFreezesAndAHeadThatStartsMeanwhileThaws) {
  GivenOffer(SaveOffer::kNever);
  RunFor(5);
  CutOff(0, 30);
  RunHeadless(27);
  EXPECT_TRUE(IsFrozen(0));
  EXPECT_LE(steps_, 12);
  Run();
  ExpectNothingRepeated();
}

TEST_F(Outliving, AFrozenTrialThatWasMovedStaysFrozenWithoutAHeadAndIsEnded) {
  GivenOffer(SaveOffer::kNever);
  RunFor(5);
  CutOff(0, 20);
  RunHeadless(1);
  RunUntil([&] { return trials()[0].attempts == 2; });
  RunFor(2);
  // The partition heals while there is no head, and the second attempt runs.
  RunHeadless(20);
  EXPECT_TRUE(IsFrozen(0));
  EXPECT_FALSE(IsFrozen(1));
  Run();
  EXPECT_EQ(trials()[0].attempts, 2);
  EXPECT_EQ(HistoryOf(0).size(), 40);
}

// Varies all that the invariants should not depend on.
Experiment RandomOutlivingTuning(Random& random) {
  static const Json kSchedulers = Parse(R"([
    "fifo",
    {"type": "asha", "reduction_factor": 2},
    {"type": "asha", "reduction_factor": 2, "promote": true},
    {"type": "hyperband", "reduction_factor": 2},
    {"type": "median", "hard_stop": false, "min_time_slice": 1},
    {"type": "pbt", "perturbation_interval": 2, "hyperparam_mutations": {"lr": {"uniform": [0, 1]}}},
    {"type": "pbt", "perturbation_interval": 2, "synch": true, "hyperparam_mutations": {"lr": {"uniform": [0, 1]}}},
    {"type": "resource_changing", "base": "asha", "add_bundles": true},
    "auto"
  ])");
  const uint64_t style = random.Below(5);
  Experiment experiment = MakeExperiment(
      1 + static_cast<int64_t>(random.Below(4)), 6, [style](Step& step) {
        step.weights.resize(1);
        step.metrics["score"] = step.weights[0] += step.Number("lr");
        step.seconds = 0.5 + 0.25 * step.rank;
        if (style == 0) {
          step.offer =
              step.iteration % 2 == 0 ? SaveOffer::kFolder : SaveOffer::kNotNow;
        }
        if (style == 1) step.returns = step.iteration > 3 + step.trial;
        if (style == 2) step.offer = SaveOffer::kNever;
      });
  experiment.config = {{"lr", {{"uniform", {0, 1}}}}};
  // The first two never need a checkpoint.
  experiment.scheduler =
      kSchedulers[random.Below(style == 2 ? 2 : kSchedulers.size())];
  Rules& rules = experiment.rules;
  if (random.Below(2) == 0) {
    const Json resources = {
        {"bundles", Json::array_t(2 + random.Below(2), Json{{"cpu", 1}})},
        {"strategy", random.Below(2) == 0 ? "pack" : "spread"}};
    rules.resources = ResourceRequest(Field(resources));
    rules.group.emplace().all_report = random.Below(3) > 0;
  }
  rules.study.seed = random.Next();
  rules.failure.max_failures = -1;
  rules.checkpoint.every = static_cast<int64_t>(random.Below(3));
  rules.checkpoint.at_end = random.Below(4) > 0;
  if (random.Below(2) == 0) rules.checkpoint.keep = 1;
  return experiment;
}

// Returns how many adoptions there were.
int64_t RunRandomTuning(Simulation& simulation, Random& random) {
  for (uint64_t nodes = 2 + random.Below(2); nodes > 0; --nodes)
    simulation.AddNode({{"cpu", 3}});
  simulation.Add(RandomOutlivingTuning(random));
  simulation.Run();
  EXPECT_EQ(simulation.run().ended()->outcome, Outcome::kFinished)
      << simulation.run().ended()->reason;
  EXPECT_EQ(simulation.trials().Count(TrialStatus::kTerminated),
            simulation.trials().size());
  return std::ranges::count_if(
      simulation.Entries<Notice>(),
      [](const Notice& notice) { return notice.routine && notice.trial; });
}

TEST(OutlivingUnderFaults, KillingTheHeadAtAnyMomentLosesNoAttemptThatRan) {
  int64_t adoptions = 0;
  for (uint64_t seed = 0; seed < kOutlivingSeeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Random random(seed);
    Simulation simulation({.head_restart = 0.05,
                           .latency_s = random.Unit() / 2,
                           .outlive_s = 1000,
                           .headless_s = 5 * random.Unit()},
                          seed);
    adoptions += RunRandomTuning(simulation, random);
    std::set<std::pair<TrialId, int>> ran;
    for (const ProcessStarted& started : simulation.Entries<ProcessStarted>())
      ran.emplace(started.trial, started.attempt);
    for (const Result& result : simulation.Entries<Result>())
      ran.emplace(result.trial, result.attempt);
    for (const AttemptEnded& ended : simulation.Entries<AttemptEnded>()) {
      EXPECT_NE(ended.exit, Exit::kFailed) << ended.error;
      // The order to start it may have been lost with the head.
      EXPECT_FALSE(ended.exit == Exit::kLost &&
                   ran.contains({ended.trial, ended.attempt}));
    }
    EXPECT_THAT(simulation.Entries<StepsLost>(), IsEmpty());
  }
  EXPECT_GT(adoptions, 2 * kOutlivingSeeds);
}

// The world checks that no trial runs twice at once.
TEST(OutlivingUnderFaults, PartitionsAndRestartsLeaveTheInvariantsWhole) {
  int64_t adoptions = 0;
  size_t losses = 0;
  for (uint64_t seed = 0; seed < kOutlivingSeeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Random random(seed);
    Simulation simulation({.trial_crash = 0.01,
                           .damaged_checkpoint = 0.02,
                           .lost_node = 0.002,
                           .head_restart = 0.02,
                           .ignored_sigterm = 0.3,
                           .latency_s = random.Unit(),
                           .outlive_s = 5 + 40 * random.Unit(),
                           .headless_s = 15 * random.Unit(),
                           .partition = 0.02,
                           .partition_s = 3 * kNodeTimeoutS},
                          seed);
    adoptions += RunRandomTuning(simulation, random);
    losses += simulation.Entries<StepsLost>().size();
    for (const AttemptEnded& ended : simulation.Entries<AttemptEnded>()) {
      if (ended.exit != Exit::kFailed) continue;
      EXPECT_THAT(ended.error, HasSubstr("SIGSEGV"));
    }
  }
  EXPECT_GT(adoptions, kOutlivingSeeds);
  EXPECT_GT(losses, kOutlivingSeeds / 4);
}

}  // namespace
}  // namespace tune::internal::sim
