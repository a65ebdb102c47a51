// Data-parallel trials: real attempts and the real relay, under faults.
#include <fmt/format.h>

#include <map>

#include "simulator/lib/shorthand.h"

namespace tune::internal::sim {
namespace {

#ifdef NDEBUG
constexpr uint64_t kGroupSeeds = 1000;
#else
constexpr uint64_t kGroupSeeds = 60;
#endif

// Higher ranks are slower, so the others wait for them at every barrier.
void LearnInGroup(Step& step) {
  step.weights.resize(1);
  step.weights[0] += step.config.value("lr", 1.0);
  step.metrics["score"] = step.weights[0];
  step.seconds = 0.5 + 0.25 * step.rank;
}

void MakeGroup(Experiment& experiment, size_t ranks,
               const char* strategy = "pack") {
  const Json resources = {
      {"bundles", Json::array_t(ranks, Json::object({{"cpu", 1}}))},
      {"strategy", strategy}};
  experiment.rules.resources = ResourceRequest(Field(resources));
  experiment.rules.group.emplace();
}

// One trial of two ranks and ten steps, on a node each.
class Group : public Simulated {
 protected:
  Rules& GivenRanks(Trainable trainable) {
    AddNode({{"cpu", 1}});
    Experiment& experiment = Given(1, 1, 10, std::move(trainable));
    MakeGroup(experiment, 2);
    return experiment.rules;
  }

  std::vector<int64_t> StartedFrom() const {
    std::vector<int64_t> iterations;
    for (const AttemptStarted& started : Entries<AttemptStarted>())
      iterations.push_back(started.from.iteration);
    return iterations;
  }
  std::string FirstError() const { return Entries<AttemptEnded>().at(0).error; }
};

TEST_F(Group, GoesAtThePaceOfItsSlowestRank) {
  GivenRanks(LearnInGroup);
  Run();
  EXPECT_EQ(trials()[0].end, EndCause::kBound);
  EXPECT_EQ(HistoryOf(0).back().metrics().at("ranks").size(), 2);
  EXPECT_EQ(HistoryOf(0).back().timestamp, 9 * 0.75 + 0.5);
  EXPECT_EQ(disk().size(), 1);
}

TEST_F(Group, OneRanksCrashTakesAllBackToTheLastCheckpoint) {
  Rules& rules = GivenRanks([](Step& step) {
    LearnInGroup(step);
    step.crashes = step.attempt == 1 && step.rank == 1 && step.iteration == 8;
  });
  rules.checkpoint.every = 3;
  rules.failure.max_failures = 1;
  Run();
  EXPECT_EQ(FirstError(), "rank 1: it crashed");
  EXPECT_THAT(StartedFrom(), ElementsAre(0, 6));
}

TEST_F(Group, ADrainOfOneNodeMakesAllRanksSave) {
  GivenRanks(LearnInGroup);
  RunUntil([&] { return trials().results() == 4; });
  DrainNode(1);
  AddNode({{"cpu", 1}});
  Run();
  EXPECT_THAT(StartedFrom(), ElementsAre(0, 5));
  EXPECT_EQ(trials().results(), 10);
}

TEST_F(Group, ARankThatHangsIsNamed) {
  GivenRanks([](Step& step) {
    LearnInGroup(step);
    if (step.rank == 1 && step.iteration == 3) step.seconds = 1e6;
  }).group->timeout_s = 30;
  Run();
  EXPECT_THAT(FirstError(), HasSubstr("rank 1 never came"));
  EXPECT_LT(now(), 40);
}

TEST_F(Group, OnlyTheRankThatHangsCountsAsStalled) {
  GivenRanks([](Step& step) {
    LearnInGroup(step);
    if (step.rank == 1 && step.iteration == 3) step.seconds = 1e6;
  }).failure.stall_timeout_s = 5;
  Run();
  EXPECT_EQ(FirstError(),
            "rank 1: it stalled: no report came within stall_timeout_s, 5 s");
}

// Varies all that the invariants should not depend on.
Experiment RandomGroupTuning(Random& random) {
  static const Json kSchedulers = Parse(R"([
    "fifo",
    {"type": "asha", "reduction_factor": 2},
    {"type": "asha", "reduction_factor": 2, "promote": true},
    {"type": "hyperband", "reduction_factor": 2},
    {"type": "pbt", "perturbation_interval": 2, "hyperparam_mutations": {"lr": {"uniform": [0, 1]}}},
    {"type": "pbt", "perturbation_interval": 2, "synch": true, "hyperparam_mutations": {"lr": {"uniform": [0, 1]}}}
  ])");
  const uint64_t style = random.Below(5);
  Experiment experiment = MakeExperiment(
      1 + static_cast<int64_t>(random.Below(4)), 6, [style](Step& step) {
        LearnInGroup(step);
        if (style == 0) {
          step.offer =
              step.iteration % 2 == 0 ? SaveOffer::kFolder : SaveOffer::kNotNow;
        }
        if (style == 1) step.returns = step.iteration > 3 + step.trial;
        if (style == 2)
          step.crashes = step.attempt == 1 && step.iteration == 2 + step.rank;
      });
  experiment.config = {{"lr", {{"uniform", {0, 1}}}}};
  experiment.scheduler = kSchedulers[random.Below(kSchedulers.size())];
  MakeGroup(experiment, 2 + random.Below(2),
            random.Below(2) == 0 ? "pack" : "spread");
  Rules& rules = experiment.rules;
  rules.study.seed = random.Next();
  rules.group->all_report = random.Below(3) > 0;
  rules.failure.max_failures = -1;
  rules.checkpoint.every = static_cast<int64_t>(random.Below(3));
  rules.checkpoint.at_end = random.Below(4) > 0;
  if (random.Below(2) == 0) rules.checkpoint.keep = 1;
  return experiment;
}

TEST(GroupsUnderFaults, EveryRunEndsWithItsInvariantsWhole) {
  std::map<Exit, int> exits;
  for (uint64_t seed = 0; seed < kGroupSeeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Random random(seed);
    Simulation simulation({.trial_crash = 0.01,
                           .damaged_checkpoint = 0.02,
                           .lost_node = 0.003,
                           .head_restart = 0.002,
                           .ignored_sigterm = 0.3,
                           .latency_s = random.Unit()},
                          seed);
    for (uint64_t nodes = 2 + random.Below(2); nodes > 0; --nodes)
      simulation.AddNode({{"cpu", 3}});
    simulation.Add(RandomGroupTuning(random));
    if (random.Below(2) == 0 && !simulation.RunFor(15 * random.Unit())) {
      simulation.run().WindDown({Outcome::kInterrupted, ""});
      simulation.Run();
      simulation.Restart();
    }
    simulation.Run();
    EXPECT_EQ(simulation.run().ended()->outcome, Outcome::kFinished);
    EXPECT_EQ(simulation.trials().Count(TrialStatus::kTerminated),
              simulation.trials().size());
    for (const AttemptEnded& ended : simulation.Entries<AttemptEnded>()) {
      ++exits[ended.exit];
      // Only the trials' own faults may fail them.
      if (ended.exit != Exit::kFailed) continue;
      EXPECT_THAT(ended.error, testing::ContainsRegex("it crashed|SIGSEGV"));
    }
  }
  for (const Exit exit : {Exit::kCompleted, Exit::kLeft, Exit::kFailed,
                          Exit::kLost, Exit::kDamaged}) {
    EXPECT_GT(exits[exit], 0);
  }
}

TEST(GroupsUnderFaults, AnInterruptionAtAnyMomentRepeatsNoStep) {
  for (uint64_t seed = 0; seed < kGroupSeeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Random random(seed);
    Simulation simulation({.latency_s = random.Unit() / 2}, seed);
    for (int node = 0; node < 3; ++node) simulation.AddNode({{"cpu", 1}});
    Experiment& experiment = simulation.Add(MakeExperiment(1, 8, LearnInGroup));
    MakeGroup(experiment, 3);
    experiment.rules.group->all_report = random.Below(3) > 0;
    experiment.rules.checkpoint.every = static_cast<int64_t>(random.Below(3));
    int events = static_cast<int>(random.Below(120));
    if (simulation.RunUntil([&] { return --events < 0; })) continue;
    simulation.run().WindDown({Outcome::kInterrupted, ""});
    simulation.Run();
    simulation.Restart();
    simulation.Run();
    EXPECT_EQ(simulation.trials()[0].end, EndCause::kBound);
    EXPECT_EQ(simulation.Entries<Result>().size(), 8);
  }
}

}  // namespace
}  // namespace tune::internal::sim
