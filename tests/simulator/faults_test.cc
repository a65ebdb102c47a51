#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "simulator/lib/simulation.h"

namespace tune::internal::sim {
namespace {

#ifdef NDEBUG
constexpr uint64_t kSeeds = 400;
#else
constexpr uint64_t kSeeds = 20;
#endif

// Learns fastest at lr = 0.3, with noise that depends on its weights alone.
void Learn(Step& step) {
  step.weights.resize(1);
  step.weights[0] += 1 - std::abs(step.Number("lr") - 0.3) +
                     0.3 * std::sin(step.weights[0] * 50);
  step.metrics["score"] = step.weights[0];
}

const std::map<std::string, Json>& SchedulersUnderTest() {
  static const std::map<std::string, Json> kSchedulers = Json::parse(R"({
    "fifo": "fifo",
    "asha": {"type": "asha", "reduction_factor": 2},
    "asha_promote": {"type": "asha", "reduction_factor": 2, "promote": true},
    "hyperband": {"type": "hyperband", "reduction_factor": 2},
    "median": {"type": "median", "min_samples_required": 2},
    "median_pausing": {"type": "median", "hard_stop": false, "min_time_slice": 1},
    "pbt": {"type": "pbt", "perturbation_interval": 2, "hyperparam_mutations": {"lr": {"uniform": [0, 1]}}},
    "pbt_synch": {"type": "pbt", "perturbation_interval": 2, "synch": true,
                  "hyperparam_mutations": {"lr": {"uniform": [0, 1]}}},
    "pb2": {"type": "pb2", "perturbation_interval": 2, "hyperparam_bounds": {"lr": [0, 1]}},
    "resizing_asha": {"type": "resource_changing", "base": "asha"},
    "resizing_pbt": {"type": "resource_changing", "policy": "top_job", "add_bundles": true,
                     "base": {"type": "pbt", "perturbation_interval": 3, "hyperparam_mutations": {"lr": [0.1, 0.3, 0.9]}}}
  })");
  return kSchedulers;
}

class UnderFaults : public testing::TestWithParam<std::string> {
 protected:
  static Experiment Tuning(int64_t trials, uint64_t seed) {
    Experiment experiment = MakeExperiment(trials, 7, Learn);
    experiment.config = {{"lr", {{"uniform", {0, 1}}}}};
    experiment.scheduler = SchedulersUnderTest().at(GetParam());
    experiment.rules.study.seed = seed;
    experiment.rules.failure.max_failures = -1;
    return experiment;
  }

  // Varies all that the invariants should not depend on.
  static Experiment RandomTuning(Random& random) {
    Experiment experiment =
        Tuning(1 + static_cast<int64_t>(random.Below(9)), random.Next());
    const uint64_t style = random.Below(9);
    experiment.trainable = [style](Step& step) {
      Learn(step);
      step.seconds = 0.2 + 0.3 * static_cast<double>(step.trial % 4);
      if (style == 0)
        step.offer =
            step.iteration % 3 == 0 ? SaveOffer::kFolder : SaveOffer::kNotNow;
      if (style == 1 && step.trial == 1) step.offer = SaveOffer::kNever;
      if (style == 2 && step.trial % 3 == 0) step.metrics["score"] = NAN;
      if (style == 3) step.returns = step.iteration > 3 + step.trial;
      if (style == 5) step.metrics["score"] = -step.iteration - step.trial % 2;
      if (style == 6)
        step.metrics["score"] =
            Random(DeriveSeed(step.trial, step.iteration)).Unit();
      if (style == 4 && step.iteration % 2 == 1) step.metrics.erase("score");
    };
    Rules& rules = experiment.rules;
    rules.checkpoint.every = static_cast<int64_t>(random.Below(4));
    rules.checkpoint.at_end = random.Below(4) > 0;
    if (random.Below(2) == 0) rules.checkpoint.keep = 1;
    if (random.Below(4) == 0) rules.checkpoint.score = "score";
    if (random.Below(4) == 0) rules.checkpoint.disk_budget = 300;
    if (random.Below(4) == 0) rules.failure.max_failures = 1;
    if (random.Below(4) == 0) rules.max_concurrent_trials = 2;
    if (random.Below(8) == 0) rules.goal = 4;
    if (random.Below(8) == 0) rules.time_budget_s = 10;
    if (random.Below(6) == 0) {
      experiment.request = [](TrialId trial) {
        return Json{{"cpu", 1 + trial % 2}};
      };
    }
    if (random.Below(4) == 0) experiment.searcher = "auto";
    return experiment;
  }

  static void ExpectAllSettled(Simulation& simulation, size_t experiment) {
    const TrialTable& trials = simulation.trials(experiment);
    EXPECT_EQ(simulation.run(experiment).ended()->outcome, Outcome::kFinished);
    EXPECT_EQ(trials.Count(TrialStatus::kTerminated) +
                  trials.Count(TrialStatus::kError),
              trials.size());
    int64_t resumable = 0;
    for (TrialId id = 0; id < trials.size(); ++id)
      resumable +=
          trials[id].ended_with_run || trials[id].end == EndCause::kFailed ? 1
                                                                           : 0;
    EXPECT_LE(trials.checkpoints().pins(), resumable);
  }

  // The configs, decisions, histories and ends, one on each line.
  static Strings Story(Simulation& simulation) {
    Strings story;
    for (const Decided& decided : simulation.Entries<Decided>()) {
      const Action& action = decided.action;
      story.push_back(fmt::format("{} for {} from {}: {}",
                                  static_cast<int>(action.kind), action.trial,
                                  action.donor, Dump(action.config)));
    }
    for (const TrialEnded& ended : simulation.Entries<TrialEnded>()) {
      story.push_back(fmt::format("{} ends by {}", ended.trial,
                                  static_cast<int>(ended.cause)));
      for (const Result& result : simulation.HistoryOf(ended.trial))
        story.push_back(Dump(*result.config) + result.metrics_json);
    }
    return story;
  }
};

TEST_P(UnderFaults, EveryRunEndsWithItsInvariantsWhole) {
  for (uint64_t seed = 0; seed < kSeeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Random random(DeriveSeed(seed, GetParam()));
    Simulation simulation({.trial_crash = 0.03,
                           .damaged_checkpoint = 0.03,
                           .lost_node = 0.005,
                           .head_restart = 0.005,
                           .repeated_messages = 0.05,
                           .latency_s = random.Unit()},
                          seed);
    for (uint64_t nodes = 1 + random.Below(3); nodes > 0; --nodes)
      simulation.AddNode({{"cpu", 2 + random.Below(2)}});
    Experiment& experiment = simulation.Add(RandomTuning(random));
    const bool shared = random.Below(5) == 0;
    if (shared) simulation.Add(RandomTuning(random));
    simulation.Run();
    ExpectAllSettled(simulation, 0);
    if (shared) ExpectAllSettled(simulation, 1);
    if (random.Below(3) > 0) continue;

    // The bound is the default max_t, so this reshapes rungs and brackets too.
    experiment.rules.stop[0].value += static_cast<double>(random.Below(10));
    *experiment.rules.trial_count += static_cast<int64_t>(random.Below(3));
    simulation.Restart(/*retry_failed=*/true);
    simulation.Run();
    ExpectAllSettled(simulation, 0);
  }
}

TEST_P(UnderFaults, KillingTheHeadChangesNothingOnOneSlot) {
  int restarts = 0;
  for (uint64_t seed = 0; seed < kSeeds / 4 && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    const auto story_under = [&](Faults faults) {
      Simulation simulation(faults, seed);
      simulation.AddNode({{"cpu", 1}});
      Experiment& experiment = simulation.Add(Tuning(8, seed));
      experiment.rules.checkpoint.every = static_cast<int64_t>(seed % 3);
      experiment.rules.checkpoint.keep = 1;
      simulation.Run();
      restarts += simulation.restarts();
      return Story(simulation);
    };
    EXPECT_EQ(story_under({.head_restart = 0.06, .latency_s = 0.1}),
              story_under({}));
  }
  EXPECT_GT(restarts, kSeeds);
}

std::vector<std::string> NamesUnderTest() {
  std::vector<std::string> names;
  for (const auto& [name, options] : SchedulersUnderTest())
    names.push_back(name);
  return names;
}

INSTANTIATE_TEST_SUITE_P(Schedulers, UnderFaults,
                         testing::ValuesIn(NamesUnderTest()),
                         [](const auto& info) { return info.param; });

TEST(Simulation, NamesTheSeedOfARunThatNeverEnds) {
  Simulation simulation({}, 42);
  simulation.Add(MakeExperiment(1, 1, Learn));
  EXPECT_THAT([&] { simulation.Run(); },
              testing::ThrowsMessage<Violation>(
                  testing::AllOf(testing::HasSubstr("seed 42"),
                                 testing::HasSubstr("the experiments end"))));
}

TEST(Auditor, NoticesWeightsThatTheHistoryDidNotMake) {
  const auto config = std::make_shared<const Config>(Json::object());
  Auditor auditor;
  auditor.Commit(TrialCreated{0, 0, config});
  auditor.Commit(AttemptStarted{0, 1, "node", config, {}});
  EXPECT_THROW(auditor.Commit(Result{.attempt = 1,
                                     .sequence = 1,
                                     .iteration = 1,
                                     .metrics_json = R"({"digest": 1})"}),
               Violation);
}

}  // namespace
}  // namespace tune::internal::sim
