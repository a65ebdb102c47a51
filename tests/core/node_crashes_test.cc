// Trials that take their nodes down.
#include <fmt/format.h>

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "simulator/lib/shorthand.h"

namespace tune::internal::sim {
namespace {

// A node goes down when a step on it `kills`, and a new one takes its place.
class FragileCluster : public Simulation {
 public:
  using Simulation::Simulation;

  Experiment& Given(int nodes, int cpus, int64_t trials) {
    cpus_ = cpus;
    for (int node = 0; node < nodes; ++node) AddNode({{"cpu", cpus}});
    return Add(MakeExperiment(trials, 5, [this](Step& step) {
      ScoreIsTrial(step);
      if (kills(step)) doomed_.insert(step.group[step.rank].node);
    }));
  }

  // `before_loss` may announce the loss.
  void RunWithCrashes(const std::function<void(NodeId)>& before_loss = {}) {
    while (!RunUntil([&] { return !doomed_.empty(); })) {
      const NodeId id = doomed_.extract(doomed_.begin()).value();
      if (!core().ledger().nodes().contains(id)) continue;
      const size_t index = std::stoul(
          core().ledger().nodes().at(id).name.substr(std::size("node") - 1));
      if (before_loss) before_loss(id);
      core().NoteCrash(id, "it ran out of memory");
      ++crashes;
      LoseNode(index);
      AddNode({{"cpu", cpus_}});
    }
  }

  std::set<TrialId> Failed() {
    std::set<TrialId> failed;
    for (TrialId id = 0; id < trials().size(); ++id) {
      if (trials()[id].end != EndCause::kBound) failed.insert(id);
    }
    return failed;
  }

  std::function<bool(const Step&)> kills = [](const Step& step) {
    return step.trial == 1;
  };
  int crashes = 0;

 private:
  int cpus_ = 1;
  std::set<NodeId> doomed_;
};

class NodeCrashes : public testing::Test, protected FragileCluster {};

TEST_F(NodeCrashes, TheCulpritFailsAloneAndItsNeighboursPayNothing) {
  Given(1, 4, 8).rules.failure.max_failures = -1;
  RunWithCrashes();
  EXPECT_THAT(Failed(), ElementsAre(1));
  EXPECT_EQ(crashes, 3);
  EXPECT_THAT(trials()[1].error, AllOf(HasSubstr("took its node down 3 times"),
                                       HasSubstr("it ran out of memory")));
  int lost_in_the_last = 0;
  for (const AttemptEnded& ended : Entries<AttemptEnded>())
    lost_in_the_last += ended.node == "node2" ? 1 : 0;
  EXPECT_EQ(lost_in_the_last, 1);
  EXPECT_EQ(trials()[0].failures, 0);
}

TEST_F(NodeCrashes, RepeatedStepsAreNoProgress) {
  kills = [](const Step& step) { return step.iteration == 4; };
  Given(1, 1, 1);
  RunWithCrashes();
  EXPECT_THAT(Failed(), ElementsAre(0));
  EXPECT_EQ(crashes, 3);
}

TEST_F(NodeCrashes, ATrialThatGetsFurtherEachTimeGoesOn) {
  kills = [](const Step& step) { return step.iteration == step.attempt; };
  Given(1, 1, 1);
  RunWithCrashes();
  EXPECT_THAT(Failed(), IsEmpty());
  EXPECT_EQ(crashes, 5);
}

TEST_F(NodeCrashes, LossesWithNoticeAreNotCounted) {
  kills = [](const Step& step) { return step.attempt < 8; };
  Given(1, 1, 1);
  RunWithCrashes([&](NodeId id) { core().DrainNode(id); });
  EXPECT_THAT(Failed(), IsEmpty());
}

TEST_F(NodeCrashes, NorAreThoseAfterTheHeadWasSuspended) {
  kills = [](const Step& step) { return step.attempt < 8; };
  Given(1, 1, 1);
  RunWithCrashes([&](NodeId /*id*/) { core().OnSuspension(std::nullopt); });
  EXPECT_THAT(Failed(), IsEmpty());
}

TEST_F(NodeCrashes, NorAreTheHeadsOwnDeaths) {
  Given(1, 1, 1);
  for (int deaths = 0; deaths < 8; ++deaths) {
    RunUntil([&] { return run().active() == 1; });
    Restart();
  }
  RunWithCrashes();
  EXPECT_THAT(Failed(), IsEmpty());
}

TEST_F(NodeCrashes, AGroupIsCountedWhicheverRanksNodeGoes) {
  kills = [](const Step& step) { return step.trial == 1 && step.rank == 1; };
  Rules& rules = Given(2, 2, 4).rules;
  const Json resources = Json::parse(
      R"({"bundles": [{"cpu": 1}, {"cpu": 1}], "strategy": "strict_spread"})");
  rules.resources = ResourceRequest(Field(resources));
  rules.group.emplace();
  RunWithCrashes();
  EXPECT_THAT(Failed(), ElementsAre(1));
  EXPECT_EQ(crashes, 3);
}

TEST_F(NodeCrashes, RetryFailedGivesTheTrialAnotherChance) {
  Given(1, 1, 2);
  RunWithCrashes();
  kills = [](const Step& /*step*/) { return false; };
  Restart(/*retry_failed=*/true);
  RunWithCrashes();
  EXPECT_THAT(Failed(), IsEmpty());
}

TEST(NodeCrashesUnderFaults, OnlyTheCulpritsFail) {
  constexpr uint64_t kRuns = 40;
  for (uint64_t seed = 0; seed < kRuns && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Random random(seed);
    FragileCluster cluster({.head_restart = 0.01,
                            .repeated_messages = 0.05,
                            .latency_s = 0.3 * random.Unit()},
                           seed);
    const std::set<TrialId> culprits = {static_cast<TrialId>(random.Below(12)),
                                        static_cast<TrialId>(random.Below(12))};
    const auto at = static_cast<int64_t>(1 + random.Below(3));
    cluster.kills = [&](const Step& step) {
      return culprits.contains(step.trial) && step.iteration == at;
    };
    Rules& rules = cluster
                       .Given(1 + static_cast<int>(random.Below(3)),
                              1 + static_cast<int>(random.Below(4)), 12)
                       .rules;
    rules.checkpoint.every = static_cast<int64_t>(random.Below(3));
    if (random.Below(3) == 0) rules.max_concurrent_trials = 3;
    cluster.RunWithCrashes();
    EXPECT_EQ(cluster.Failed(), culprits);
  }
}

}  // namespace
}  // namespace tune::internal::sim
