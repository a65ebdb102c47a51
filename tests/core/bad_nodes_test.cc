// Nodes on which trials keep failing.
#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "simulator/lib/shorthand.h"

namespace tune::internal::sim {
namespace {

// Trials fail on the `broken` nodes at step `breaks_at`.
class BadCluster : public Simulation {
 public:
  using Simulation::Simulation;

  Experiment& Given(const std::vector<int>& cpus, int64_t trials) {
    for (const int count : cpus) AddNode({{"cpu", count}});
    return Add(MakeExperiment(trials, 5, [this](Step& step) {
      ScoreIsTrial(step);
      const std::string& node =
          core().ledger().nodes().at(step.group[step.rank].node).name;
      step.crashes = bad_configs.contains(step.trial) ||
                     (broken.contains(node) && step.iteration >= breaks_at);
      if (!step.crashes) return;
      step.seconds = 0.01;
      if (!exits_quietly) return;
      step.crashes = false;
      step.returns = true;
    }));
  }

  std::set<std::string> EverSetAside() const {
    std::set<std::string> nodes;
    for (const NodeJudged& judged : Entries<NodeJudged>()) {
      if (judged.verdict == NodeJudged::Verdict::kSetAside)
        nodes.insert(judged.node);
    }
    return nodes;
  }

  std::set<TrialId> Failed() {
    std::set<TrialId> failed;
    for (TrialId id = 0; id < trials().size(); ++id) {
      if (trials()[id].end != EndCause::kBound) failed.insert(id);
    }
    return failed;
  }

  int64_t AttemptsOn(const std::string& node) const {
    return std::ranges::count(Entries<AttemptStarted>(), node,
                              &AttemptStarted::node);
  }

  void RunUntilSetAside() {
    ASSERT_FALSE(RunUntil([&] { return run().nodes().IsSetAside("node0"); }));
  }

  // The trials of which the record tells a searcher that they failed.
  std::set<TrialId> FailuresTold(bool unless_reopened = false) {
    struct Idle : Scheduler {
      void Observe(const Fact& /*fact*/) override {}
      std::vector<Action> Decide(const Occasion& /*occasion*/) const override {
        return {};
      }
    };
    Journal journal(run().rules(), {std::make_unique<Idle>(), {}, true});
    for (const Entry& entry : record()) journal.Replay(entry);
    std::set<TrialId> told;
    for (const Fact& fact : journal.outbox().searcher_facts) {
      if (fact.kind == Fact::Kind::kTrialFailed) told.insert(fact.trial);
      if (fact.kind == Fact::Kind::kTrialReopened && unless_reopened)
        told.erase(fact.trial);
    }
    return told;
  }

  std::set<std::string> broken = {"node0"};
  int64_t breaks_at = 1;
  bool exits_quietly = false;
  std::set<TrialId> bad_configs;
};

class BadNodes : public testing::Test, protected BadCluster {
 protected:
  using Simulation::Run;
};

TEST_F(BadNodes, OneThatFailsFastIsSetAsideAndCostsNothing) {
  Given({1, 1}, 10);
  Run();
  EXPECT_THAT(EverSetAside(), ElementsAre("node0"));
  EXPECT_EQ(AttemptsOn("node0"), 3);
  EXPECT_EQ(trials().size(), 10);
  EXPECT_THAT(Failed(), IsEmpty());
  EXPECT_THAT(FailuresTold(), IsEmpty());
  for (TrialId id = 0; id < 10; ++id) EXPECT_EQ(trials()[id].failures, 0);
  const NodeJudged verdict = Entries<NodeJudged>().back();
  EXPECT_THAT(verdict.reason, HasSubstr("got further on node1"));
  EXPECT_EQ(verdict.error, "it crashed");
}

TEST_F(BadNodes, OneThatFailsInMidTrainingIsSetAsideToo) {
  breaks_at = 4;
  Given({2, 2}, 12).rules.checkpoint.every = 2;
  Run();
  EXPECT_THAT(EverSetAside(), ElementsAre("node0"));
  EXPECT_THAT(Failed(), IsEmpty());
}

TEST_F(BadNodes, EndingWithoutTheMetricIsAFailureToo) {
  exits_quietly = true;
  Given({1, 1}, 8);
  Run();
  EXPECT_THAT(EverSetAside(), ElementsAre("node0"));
  EXPECT_THAT(Failed(), IsEmpty());
}

TEST_F(BadNodes, ATrialsOwnRetriesShowItAndAreGivenBack) {
  Given({1, 1}, 1).rules.failure.max_failures = 2;
  Run();
  EXPECT_THAT(Failed(), IsEmpty());
  EXPECT_EQ(trials()[0].failures, 0);
}

TEST_F(BadNodes, FailuresFromBeforeItsLastSuccessAreRunAgainToo) {
  Given({1, 1}, 12);
  RunUntil([&] { return trials().Count(TrialStatus::kError) == 1; });
  broken.clear();
  RunFor(4);
  ASSERT_THAT(run().nodes().streaks(), IsEmpty());
  broken = {"node0"};
  Run();
  EXPECT_THAT(Failed(), IsEmpty());
}

TEST_F(BadNodes, ConfigsThatFailEverywhereSetNoNodeAside) {
  broken.clear();
  bad_configs = {2, 3, 4, 5, 6, 7, 8, 12};
  Given({1, 1, 1}, 16);
  Run();
  EXPECT_THAT(Entries<NodeJudged>(), testing::Not(IsEmpty()));
  EXPECT_THAT(EverSetAside(), IsEmpty());
  EXPECT_EQ(Failed(), bad_configs);
  EXPECT_EQ(FailuresTold(), bad_configs);
}

TEST_F(BadNodes, TrialsThatAllFailStillEndTheRunEarly) {
  broken = {"node0", "node1", "node2"};
  Given({1, 1, 1}, 1000).rules.failure.max_failed_trials = 4;
  Run();
  EXPECT_THAT(run().ended()->reason, HasSubstr("max_failed_trials"));
  EXPECT_LT(trials().size(), 16);
  EXPECT_THAT(EverSetAside(), IsEmpty());
}

TEST_F(BadNodes, AStartThatFailsEverywhereIsStillNoticed) {
  Given({1, 1}, 1000).trainable = [](Step& step) { step.returns = true; };
  Run();
  EXPECT_THAT(run().ended()->reason, HasSubstr("all failed in the same way"));
  EXPECT_LT(trials().size(), 20);
  EXPECT_THAT(EverSetAside(), IsEmpty());
}

TEST_F(BadNodes, ItIsNoFailedStartIfItTookAllTheFirstTrials) {
  exits_quietly = true;
  Given({16, 1}, 14);
  Run();
  EXPECT_EQ(run().ended()->outcome, Outcome::kFinished);
  EXPECT_EQ(trials().size(), 14);
  EXPECT_THAT(Failed(), IsEmpty());
}

TEST_F(BadNodes, ItDoesNotTripFailFastButABadConfigDoes) {
  bad_configs = {9};
  Given({1, 1}, 100).rules.failure.fail_fast = true;
  Run();
  EXPECT_THAT(run().ended()->reason, HasSubstr("fail_fast"));
  EXPECT_EQ(trials().Count(TrialStatus::kError), 1);
  EXPECT_EQ(trials()[9].end, EndCause::kFailed);
  EXPECT_LE(trials().size(), 11);
}

TEST_F(BadNodes, TheOnlyNodeIsNeverSuspected) {
  Given({1}, 6);
  Run();
  EXPECT_THAT(Entries<NodeJudged>(), IsEmpty());
  EXPECT_EQ(AttemptsOn("node0"), 6);
  EXPECT_EQ(FailuresTold().size(), 6);
}

TEST_F(BadNodes, ASuspectIsClearedIfNoOtherNodeIsLeft) {
  Given({1, 1}, 6);
  RunUntil([&] { return !Entries<NodeJudged>().empty(); });
  LoseNode(1);
  Run();
  EXPECT_THAT(Entries<NodeJudged>().back().reason, HasSubstr("no other node"));
}

TEST_F(BadNodes, TrialsWaitAndSayWhyIfOnlyOneThatIsSetAsideIsLeft) {
  Given({1, 1}, 10);
  RunUntilSetAside();
  LoseNode(1);
  RunFor(1000);
  EXPECT_THAT(core().ExplainWaits(run()).at(0).reason,
              HasSubstr("cannot run without node0"));
  // After 1, 2, 4 and 8 minutes.
  EXPECT_EQ(AttemptsOn("node0"), 3 + 4);
  AddNode({{"cpu", 1}});
  Run();
  EXPECT_THAT(Failed(), IsEmpty());
  EXPECT_THAT(FailuresTold(), IsEmpty());
}

TEST_F(BadNodes, ARepairedNodeComesBack) {
  Given({1, 1}, 40);
  RunUntilSetAside();
  broken.clear();
  Run();
  EXPECT_FALSE(run().nodes().IsSetAside("node0"));
  EXPECT_GT(AttemptsOn("node0"), 10);
}

TEST_F(BadNodes, TheVerdictOutlivesTheHeadUntilRetryFailed) {
  Given({1, 1}, 10);
  RunUntilSetAside();
  Restart();
  RunFor(10);
  EXPECT_TRUE(run().nodes().IsSetAside("node0"));
  EXPECT_EQ(AttemptsOn("node0"), 3 + 1);
  Restart(/*retry_failed=*/true);
  EXPECT_FALSE(run().nodes().IsSetAside("node0"));
}

TEST_F(BadNodes, AGroupBlamesTheNodeOfTheRankThatFailed) {
  broken = {"node1"};
  Rules& rules = Given({1, 1, 1}, 6).rules;
  const Json resources =
      Json::parse(R"({"bundles": [{"cpu": 1}, {"cpu": 1}]})");
  rules.resources = ResourceRequest(Field(resources));
  rules.group.emplace();
  Run();
  EXPECT_THAT(EverSetAside(), ElementsAre("node1"));
  EXPECT_THAT(Failed(), IsEmpty());
}

TEST_F(BadNodes, ItsFailuresUseUpNoPatience) {
  broken.clear();
  Experiment& experiment = Given({1, 1}, 30);
  experiment.rules.patience.trials = 3;
  experiment.rules.max_concurrent_trials = 1;
  RunUntil([&] { return trials().Count(TrialStatus::kTerminated) == 2; });
  broken = {"node0"};
  RunUntil([&] { return !Entries<NodeJudged>().empty(); });
  EXPECT_FALSE(trials().OutOfPatience());
}

TEST(BadNodesUnderFaults, OnlyBadConfigsFailAndOnlyBadNodesAreSetAside) {
  constexpr uint64_t kRuns = 120;
  for (uint64_t seed = 0; seed < kRuns && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Random random(seed);
    BadCluster cluster({.lost_node = 0.003,
                        .head_restart = 0.01,
                        .repeated_messages = 0.05,
                        .latency_s = 0.3 * random.Unit()},
                       seed);
    std::vector<int> cpus(3 + random.Below(2));
    for (int& count : cpus) count = 1 + static_cast<int>(random.Below(2));
    cluster.broken = {fmt::format("node{}", random.Below(3))};
    if (seed % 4 == 0) cluster.broken.clear();
    cluster.breaks_at = 1 + static_cast<int64_t>(random.Below(2));
    for (int more = cluster.broken.empty() ? 15 : 2; more > 0; --more)
      cluster.bad_configs.insert(static_cast<TrialId>(random.Below(40)));
    Experiment& experiment = cluster.Given(cpus, 40);
    experiment.rules.failure.max_failures =
        static_cast<int64_t>(random.Below(2));
    experiment.rules.checkpoint.every = static_cast<int64_t>(random.Below(3));
    cluster.Run();
    EXPECT_EQ(cluster.EverSetAside(), cluster.broken);
    EXPECT_EQ(cluster.Failed(), cluster.bad_configs);
    // A node that fails only at a later step may seem to succeed in between.
    EXPECT_THAT(cluster.FailuresTold(cluster.breaks_at > 1),
                testing::IsSubsetOf(cluster.bad_configs));
  }
}

}  // namespace
}  // namespace tune::internal::sim
