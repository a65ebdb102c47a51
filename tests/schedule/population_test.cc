// PBT, its replay, and PB2.
#include <cmath>

#include "model/lineage.h"
#include "refusal.h"
#include "simulator/lib/shorthand.h"

namespace tune::internal::sim {
namespace {

Json PbtOver(const std::string& key, int interval) {
  return {{"type", "pbt"},
          {"perturbation_interval", interval},
          {"hyperparam_mutations", {{key, {{"uniform", {0, 1}}}}}}};
}

// No trial stays ahead, so there is always one to replace.
void ScoresAtRandom(Step& step) {
  step.metrics["score"] = Random(DeriveSeed(step.trial, step.iteration)).Unit();
}

void GainsItsRate(Step& step) {
  step.weights.resize(1);
  step.metrics["score"] = step.weights[0] += step.Number("rate");
}

class Evolution : public Simulated {
 protected:
  Experiment& GivenPbt(int cpus, int64_t trials, int64_t steps, int interval) {
    Experiment& experiment = Given(cpus, trials, steps, ScoresAtRandom);
    experiment.scheduler = PbtOver("rate", interval);
    return experiment;
  }

  Experiment& GivenReplayOf(const std::string& policy) {
    Experiment& experiment = Given(1, 1, 6, GainsItsRate);
    experiment.scheduler = {{"type", "pbt_replay"},
                            {"policy_file", "policy.txt"}};
    experiment.setting.read_file = [policy](const std::string& /*path*/) {
      return policy;
    };
    return experiment;
  }

  std::vector<Action> Clones() const { return Decisions(Action::Kind::kClone); }
};

Json LastDigest(const Simulation& simulation, TrialId trial) {
  Json digest;
  for (const Result& result : simulation.Entries<Result>()) {
    if (result.trial == trial) digest = result.metrics()["digest"];
  }
  return digest;
}

// The simulation checks after each that the weights and step are the donor's.
TEST_F(Evolution, HundredsOfExploitsOnFewSlotsLoseNoCheckpoint) {
  Experiment& experiment = GivenPbt(2, 8, 300, 1);
  experiment.rules.checkpoint.keep = 1;
  Run();
  EXPECT_GE(Clones().size(), 500);
  EXPECT_THAT(Iterations(), Each(300));
  EXPECT_EQ(trials().checkpoints().pins(), 0);
  EXPECT_EQ(disk().size(), 8);
}

TEST_F(Evolution, APopulationLargerThanTheMachineAdvancesTogether) {
  GivenPbt(2, 8, 40, 2);
  RunFor(60);
  EXPECT_LE(std::ranges::max(Iterations()) - std::ranges::min(Iterations()), 4);
}

TEST_F(Evolution, APopulationThatFitsNeverPauses) {
  GivenPbt(4, 4, 20, 2);
  Run();
  EXPECT_THAT(Decisions(Action::Kind::kPause), IsEmpty());
  EXPECT_FALSE(Clones().empty());
}

TEST_F(Evolution, OneThatNeverSavedIsNoDonor) {
  GivenPbt(4, 4, 20, 2).trainable = [](Step& step) {
    ScoreIsTrial(step);
    if (step.trial == 3) step.offer = SaveOffer::kNever;
  };
  RunUntil([&] { return Terminated() > 0; });
  EXPECT_THAT(Clones(), IsEmpty());
  EXPECT_THAT(Notices(),
              ElementsAre(HasSubstr("needs a checkpoint of trial 3")));
}

TEST_F(Evolution, NanRanksLast) {
  GivenPbt(4, 4, 20, 2).trainable = [](Step& step) {
    step.metrics["score"] = step.trial == 2 ? NAN : 1.0;
  };
  Run();
  EXPECT_THAT(Clones(),
              AllOf(Contains(testing::Field(&Action::trial, 2)),
                    Each(testing::Field(&Action::donor, testing::Ne(2)))));
}

TEST_F(Evolution, NothingIsDecidedDuringBurnIn) {
  GivenPbt(4, 4, 20, 2).scheduler["burn_in_period"] = 9;
  RunUntil([&] { return !Entries<Decided>().empty(); });
  EXPECT_EQ(std::ranges::max(Iterations()), 9);
}

TEST_F(Evolution, InSynchAllMeetWhateverTheirSpeed) {
  Experiment& experiment = GivenPbt(3, 4, 10, 3);
  experiment.scheduler["synch"] = true;
  experiment.trainable = [](Step& step) {
    GainsItsRate(step);
    step.seconds = static_cast<double>(1 + 3 * step.trial);
  };
  for (size_t round = 1; round <= 3; ++round) {
    RunUntil([&] { return Clones().size() == round; });
    EXPECT_THAT(Iterations(), Each(3 * round));
  }
  Run();
  EXPECT_EQ(trials().results(), 40);
}

TEST_F(Evolution, ExploringHonoursTheUsersFunctionFormulasAndConstraints) {
  Experiment& experiment = GivenPbt(4, 4, 100, 1);
  experiment.config = {{"rate", {{"uniform", {0, 0.5}}}}};
  experiment.scheduler["custom_explore_fn"] = {{"$function", "mark"}};
  experiment.setting.functions["mark"] = [](Json config, uint64_t /*seed*/) {
    config["marked"] = true;
    return config;
  };
  experiment.setting.derive = [](Json config) {
    config["twice"] = 2 * config["rate"].get<double>();
    return config;
  };
  experiment.setting.admits = [](const Json& config) {
    return config["twice"] < 1;
  };
  Run();
  ASSERT_GT(Clones().size(), 20);
  for (const Action& clone : Clones()) {
    EXPECT_LT(clone.config["rate"], 0.5);
    EXPECT_EQ(clone.config["twice"], 2 * clone.config["rate"].get<double>());
    EXPECT_TRUE(clone.config.contains("marked"));
  }
}

TEST_F(Evolution, ReplayFollowsTheDonorsBackFromTheLastLine) {
  GivenReplayOf(R"(["b", "a", 3, 2, {"rate": 1}, {"rate": 10}]
                   ["a", "d", 3, 3, {"rate": 7}, {"rate": 8}]
                   ["c", "b", 9, 5, {"rate": 10}, {"rate": 100}]
                )");
  Run();
  std::vector<double> scores;
  for (const Result& result : HistoryOf(0)) scores.push_back(*result.objective);
  EXPECT_THAT(scores, ElementsAre(1, 2, 12, 22, 32, 132));
}

TEST_F(Evolution, ReplayNamesABadLine) {
  GivenReplayOf("\n[\"b\", \"a\", 3, -2, {}, {}]");
  EXPECT_THAT(RefusalOf([&] { Run(); }), HasSubstr("line 2 of policy.txt"));
}

std::string PolicyIn(const Simulation& simulation, TrialId trial) {
  Lineage lineage;
  for (const Entry& entry : simulation.record()) lineage.Add(entry);
  return lineage.PolicyOf(trial);
}

TEST(Lineage, ReplaysToEachTrialsVeryWeightsWhateverTheFaults) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    Experiment experiment = MakeExperiment(5, 20, ScoresAtRandom);
    experiment.rules.failure.max_failures = -1;
    experiment.scheduler = PbtOver("rate", 2);
    experiment.scheduler["synch"] = seed % 2 == 0;
    const Faults faults{.trial_crash = 0.03,
                        .damaged_checkpoint = 0.1,
                        .head_restart = 0.01,
                        .latency_s = 1};
    Simulation tuning(faults, seed);
    tuning.AddNode({{"cpu", 3}});
    tuning.Add(experiment);
    tuning.Run();
    experiment.rules.trial_count = 1;
    experiment.scheduler = {{"type", "pbt_replay"},
                            {"policy_file", "policy.txt"}};
    for (TrialId id = 0; id < 5; ++id) {
      experiment.setting.read_file = [&](const std::string& /*path*/) {
        return PolicyIn(tuning, id);
      };
      Simulation replay({.trial_crash = 0.03, .head_restart = 0.01}, seed);
      replay.AddNode({{"cpu", 1}});
      replay.Add(experiment);
      replay.Run();
      EXPECT_EQ(LastDigest(replay, 0), LastDigest(tuning, id))
          << "seed " << seed << ", trial " << id;
    }
  }
}

// The best final score on the toy problem of the PBT paper.
double ToyScore(const Json& scheduler, uint64_t seed) {
  Simulation simulation;
  simulation.AddNode({{"cpu", 2}});
  Experiment& experiment =
      simulation.Add(MakeExperiment(2, 100, [](Step& step) {
        step.weights.resize(2, 0.9);
        const double x = step.weights[0] *= 1 - 0.1 * step.Number("a");
        const double y = step.weights[1] *= 1 - 0.1 * step.Number("b");
        step.metrics["score"] = 1.2 - x * x - y * y;
      }));
  experiment.config = {{"a", 0}, {"b", 0}};
  experiment.points = {{{"a", 1}, {"b", 0}}, {{"a", 0}, {"b", 1}}};
  experiment.scheduler = scheduler;
  experiment.rules.study.seed = seed;
  simulation.Run();
  return simulation.trials().top_score().value();
}

TEST(ToyProblem, IsSolvedByAPopulationButNotAlone) {
  EXPECT_NEAR(ToyScore("fifo", 0), 0.39, 1e-3);
  Json pbt = PbtOver("a", 4);
  pbt["hyperparam_mutations"]["b"] = {{"uniform", {0, 1}}};
  const Json pb2 = {{"type", "pb2"},
                    {"synch", true},
                    {"perturbation_interval", 4},
                    {"hyperparam_bounds", {{"a", {0, 1}}, {"b", {0, 1}}}}};
  for (uint64_t seed = 0; seed < 5; ++seed) {
    pbt["synch"] = seed % 2 == 1;
    for (const Json& scheduler : {pbt, pb2}) {
      EXPECT_GT(ToyScore(scheduler, seed), 1.15)
          << scheduler << ", seed " << seed;
    }
  }
}

TEST_F(Evolution, Pb2FindsTheBestValueOnALogScale) {
  Given(4, 4, 25,
        [](Step& step) {
          step.weights.resize(1);
          const double miss =
              std::log10(step.config["opt"]["lr"].get<double>()) + 3;
          step.metrics["score"] = step.weights[0] += 1 - miss * miss;
        })
      .scheduler = Json::parse(
      R"({"type": "pb2", "perturbation_interval": 1, "synch": true,
          "hyperparam_bounds": {"opt": {"lr": {"loguniform": [1e-5, 1]}}}})");
  Run();
  const auto clones = Clones();
  ASSERT_GT(clones.size(), 15);
  // A random value is this near one time in five.
  const auto hits =
      std::count_if(clones.end() - 10, clones.end(), [](const Action& clone) {
        return std::abs(std::log10(clone.config["opt"]["lr"].get<double>()) +
                        3) < 0.5;
      });
  EXPECT_GE(hits, 8);
}

}  // namespace
}  // namespace tune::internal::sim
