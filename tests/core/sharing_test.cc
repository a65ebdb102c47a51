// How trials and experiments share the nodes.
#include "simulator/lib/shorthand.h"

namespace tune::internal::sim {
namespace {

class Sharing : public Simulated {
 protected:
  std::vector<TrialId> StartingOrder() const {
    std::vector<TrialId> order;
    for (const auto& started : Entries<AttemptStarted>())
      order.push_back(started.trial);
    return order;
  }

  Experiment& Asking(const Json& resources, int64_t trials = 2) {
    Experiment& experiment = Add(MakeExperiment(trials, 3, ScoreIsIteration));
    experiment.rules.resources = ResourceRequest(Field(resources));
    return experiment;
  }

  std::string WhyItWaits() { return core().ExplainWaits(run()).at(0).reason; }
};

TEST_F(Sharing, ASmallTrialOvertakesOneThatDoesNotFit) {
  AddNode({{"cpu", 2}});
  Experiment& experiment = Asking({{"cpu", "{cpus}"}}, 4);
  experiment.config = {{"cpus", {{"grid_search", {1, 1, 2, 1}}}}};
  experiment.trainable = [](Step& step) {
    ScoreIsIteration(step);
    step.seconds = step.trial == 1 ? 10 : 1;
  };
  Run();
  EXPECT_THAT(StartingOrder(), ElementsAre(0, 1, 3, 2));
}

class Starving : public Sharing, public testing::WithParamInterface<int64_t> {};
INSTANTIATE_TEST_SUITE_P(MostConcurrent, Starving, testing::Values(2, 100));

TEST_P(Starving, SmallTrialsCannotStarveALargeOne) {
  Experiment& experiment = Given(2, 100, 1, [](Step& step) {
    ScoreIsIteration(step);
    step.seconds = step.trial == 0 ? 0.5 : 1;
  });
  experiment.rules.max_concurrent_trials = GetParam();
  experiment.request = [](TrialId trial) {
    return Json{{"cpu", trial == 2 ? 2 : 1}};
  };
  Run();
  const auto order = StartingOrder();
  EXPECT_LT(std::ranges::find(order, 2) - order.begin(), 10);
  EXPECT_EQ(Terminated(), 100);
}

TEST_F(Sharing, ARetryDoesNotHideTheStarvedTrialBehindIt) {
  AddNode({{"cpu", 3}});
  Experiment& experiment = Asking({{"cpu", "{cpus}"}}, 12);
  experiment.config = {
      {"cpus", {{"grid_search", {1, 1, 3, 1, 1, 1, 1, 1, 1, 1, 1, 1}}}}};
  experiment.rules.max_pending_trials = 2;
  experiment.trainable = [](Step& step) {
    ScoreIsIteration(step);
    step.seconds = step.trial < 2 ? 100 : 1;
  };
  RunFor(50);
  LoseNode(0);
  AddNode({{"cpu", 3}});
  Run();
  EXPECT_EQ(Terminated(), 12);
}

TEST_F(Sharing, AnEndlessSearchOfRequestsThatNoNodeHoldsFailsTheRun) {
  AddNode({{"cpu", 2}});
  Experiment& experiment = Asking({{"cpu", 1}, {"gpu", "{gpus}"}});
  experiment.config = {{"gpus", {{"choice", {1, 2}}}}};
  experiment.rules.trial_count.reset();
  Run();
  EXPECT_THAT(run().ended()->reason, HasSubstr("in a row could not start"));
}

TEST_F(Sharing, ATrialSeesTheWholeGroupThatItComputed) {
  std::vector<size_t> bundles;
  Given(4, 3, 1, [&](Step& step) {
    ScoreIsIteration(step);
    bundles.push_back(step.group.size());
  }).request = [](TrialId trial) {
    return Json{{"bundles", std::vector<Json>(trial + 2, {{"cpu", 1}})}};
  };
  Run();
  EXPECT_THAT(bundles, ElementsAre(2, 3, 4));
}

TEST_F(Sharing, ComputedRequestsMayNeedNoCpu) {
  AddNode({{"gpu", 1}});
  Add(MakeExperiment(9, 5, ScoreIsIteration)).request = [](TrialId /*trial*/) {
    return Json{{"gpu", 0.25}};
  };
  RunFor(2);
  EXPECT_EQ(run().active(), 4);
}

TEST_F(Sharing, ARequestThatNoNodeHoldsFailsTheRunAtOnce) {
  AddNode({{"cpu", 1}});
  AddNode({{"cpu", 1}});
  Asking({{"cpu", 2}});
  Run();
  EXPECT_EQ(run().ended()->outcome, Outcome::kFailed);
  EXPECT_EQ(run().ended()->reason,
            "a trial needs {cpu 2}, but node0 has {cpu 1}; node1 has {cpu 1}");
  EXPECT_LT(now(), 2);
}

TEST_F(Sharing, ASearchedRequestThatNoNodeHoldsFailsItsTrial) {
  AddNode({{"cpu", 2}});
  Asking({{"cpu", 1}, {"gpu", "{gpus}"}}).config = {
      {"gpus", {{"grid_search", {1, 0}}}}};
  Run();
  EXPECT_THAT(OfEachTrial(&TrialState::error),
              ElementsAre(HasSubstr("gpu 1"), ""));
}

TEST_F(Sharing, WaitsForResourcesIfAskedTo) {
  AddNode({{"cpu", 1}});
  Asking({{"gpu", 1}}).rules.wait_for_resources = true;
  EXPECT_FALSE(RunFor(100));
  EXPECT_THAT(WhyItWaits(), HasSubstr("needs {gpu 1}, but node0 has {cpu 1}"));
  AddNode({{"gpu", 1}});
  Run();
  EXPECT_EQ(Terminated(), 2);
}

TEST_F(Sharing, WaitsBeforeAnyNodeHasJoinedAndForOneThatLeft) {
  Asking({{"cpu", 2}});
  EXPECT_FALSE(RunFor(10));
  EXPECT_THAT(WhyItWaits(), HasSubstr("no node has joined"));
  AddNode({{"cpu", 2}});
  AddNode({{"cpu", 1}});
  RunFor(1);
  LoseNode(0);
  EXPECT_FALSE(RunFor(100));
  AddNode({{"cpu", 2}});
  Run();
  EXPECT_EQ(Terminated(), 2);
}

TEST_F(Sharing, ADrainingNodeFinishesItsTrialsAndGetsNoMore) {
  Given(1, 5, 3, ScoreIsIteration);
  AddNode({{"cpu", 1}});
  RunFor(1);
  DrainNode(0);
  Run();
  Strings nodes;
  for (const auto& started : Entries<AttemptStarted>())
    nodes.push_back(started.node);
  EXPECT_THAT(nodes, ElementsAre("node0", "node1", "node1", "node1", "node1"));
}

TEST_F(Sharing, ExperimentsGetEqualShares) {
  AddNode({{"cpu", 8}});
  Asking({{"cpu", 1}}, 1000);
  Asking({{"cpu", 2}}, 1000);
  RunFor(100);
  const auto cpu_steps = [&](size_t experiment, int cpus) {
    return static_cast<double>(trials(experiment).results() * cpus);
  };
  EXPECT_NEAR(cpu_steps(0, 1) / cpu_steps(1, 2), 1, 0.2);
  EXPECT_GT(cpu_steps(0, 1) + cpu_steps(1, 2), 0.9 * 800);
}

TEST_F(Sharing, ExperimentsTakeTurnsOnOneSlot) {
  AddNode({{"cpu", 1}});
  for (int i = 0; i < 3; ++i) Asking({{"cpu", 1}}, 100);
  RunFor(95);
  for (int i = 0; i < 3; ++i)
    EXPECT_NEAR(trials(i).Count(TrialStatus::kTerminated), 10, 1) << i;
}

}  // namespace
}  // namespace tune::internal::sim
