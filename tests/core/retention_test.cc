// What `disk_budget` and `keep` spare.
#include <algorithm>
#include <set>
#include <vector>

#include "base/random.h"
#include "core/leaderboard.h"
#include "simulator/lib/shorthand.h"

namespace tune::internal::sim {
namespace {

class Retention : public Simulated {
 protected:
  std::set<TrialId> TrialsWithCheckpoints() {
    std::set<TrialId> owners;
    for (TrialId id = 0; id < trials().size(); ++id) {
      if (trials().NewestRestorePoint(id).checkpoint) owners.insert(id);
    }
    return owners;
  }
};

TEST_F(Retention, ATrialThatTheSchedulerCutDoesNotDisplaceTheWinner) {
  Experiment& experiment = Given(1, 4, 9, [](Step& step) {
    step.metrics["score"] = -step.trial - step.iteration;
  });
  experiment.scheduler = {{"type", "asha"}, {"grace_period", 2}};
  experiment.rules.checkpoint = {.every = 1, .disk_budget = 1};
  Run();
  EXPECT_THAT(Iterations(), ElementsAre(9, 2, 2, 2));
  EXPECT_THAT(TrialsWithCheckpoints(), ElementsAre(0));
}

TEST_F(Retention, TheWholeParetoFrontIsSparedAlsoAfterARestart) {
  Experiment& experiment = Given(1, 5, 2, [](Step& step) {
    const std::vector<std::vector<int>> values = {
        {1, 1}, {5, 2}, {3, 3}, {4, 2}, {2, 9}};
    step.metrics = {{"score", values[step.trial][0]},
                    {"speed", values[step.trial][1]}};
  });
  experiment.rules.study.further_objectives = {{"speed", Mode::kMax}};
  experiment.rules.checkpoint.disk_budget = 1;
  RunUntil([&] { return Terminated() == 3; });
  Restart();
  Run();
  EXPECT_THAT(TrialsWithCheckpoints(), ElementsAre(1, 2, 4));
}

TEST_F(Retention, TheCheckpointOfTheWinningResultIsSparedBesideTheNewest) {
  Given(1, 1, 4, [](Step& step) {
    step.metrics[step.iteration == 2 ? "score" : "other"] = 1;
  }).rules.checkpoint = {.every = 1, .disk_budget = 1};
  Run();
  EXPECT_NE(trials().checkpoints().Find({0, 1}), nullptr);
  EXPECT_NE(trials().checkpoints().Find({0, 3}), nullptr);
  EXPECT_EQ(trials().checkpoints().Find({0, 2}), nullptr);
}

TEST_F(Retention, KeepDeletesNothingByAScoreThatNeverCame) {
  Given(1, 1, 4, ScoreIsIteration).rules.checkpoint = {
      .every = 1, .keep = 1, .score = "misspelt"};
  Run();
  EXPECT_THAT(Entries<CheckpointDropped>(), IsEmpty());
}

TEST(LeaderboardTest, TheFrontIsThatOfTheTrialsOnItWhateverCameAndWent) {
  Random random(1);
  Leaderboard board;
  std::map<TrialId, std::pair<RankKey, Losses>> present;
  for (int change = 0; change < 2000; ++change) {
    const auto id = static_cast<TrialId>(random.Below(12));
    if (const auto gone = present.extract(id); !gone.empty()) {
      board.Remove(gone.mapped().first);
    } else {
      const Losses losses = {1.0 * random.Below(5), 1.0 * random.Below(5)};
      present[id] = {
          {.fallback = random.Below(3) > 0, .loss = losses[0], .trial = id},
          losses};
      board.Add(present[id].first, losses);
    }
    if (present.empty() || random.Below(2) == 0) continue;
    RankKey best{.unscored = true};
    for (const auto& [trial, entry] : present)
      best = std::min(best, entry.first);
    std::vector<TrialId> ids;
    std::vector<Losses> losses;
    for (const auto& [trial, entry] : present) {
      if (entry.first.fallback != best.fallback) continue;
      ids.push_back(trial);
      losses.push_back(entry.second);
    }
    std::set<TrialId> expected = {best.trial};
    for (const size_t index : ParetoFront(losses)) expected.insert(ids[index]);
    ASSERT_EQ(board.Winners(), expected) << "change " << change;
  }
}

}  // namespace
}  // namespace tune::internal::sim
