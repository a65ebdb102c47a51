#include "model/lineage.h"

#include <gmock/gmock.h>

#include <memory>
#include <vector>

#include "base/error.h"

namespace tune::internal {
namespace {

// Trials 0 to 2, each at step 2 with its own number as its config, and with a
// checkpoint there.
class LineageTest : public ::testing::Test {
 protected:
  LineageTest() {
    for (TrialId trial = 0; trial < 3; ++trial) {
      lineage.Add(TrialCreated{.trial = trial, .config = Shared(trial)});
      Report(trial, 2);
      Save({trial, 0});
    }
  }

  static ConfigPtr Shared(int64_t config) {
    return std::make_shared<const Config>(config);
  }
  void Report(TrialId trial, int64_t step) {
    lineage.Add(Result{.trial = trial, .sequence = step, .iteration = step});
  }
  void Save(CheckpointId id) {
    lineage.Add(CheckpointSaved{.checkpoint = {.id = id}});
  }
  void Clone(TrialId trial, CheckpointId source, int config) {
    lineage.Add(
        Decided{.action = {Action::Kind::kClone, trial, source.trial, config},
                .source = source});
  }
  void Restart(TrialId trial, int config, int64_t step) {
    lineage.Add(AttemptStarted{.trial = trial,
                               .config = Shared(config),
                               .from = {.iteration = step, .sequence = step}});
  }
  // The configs that the trial's weights were given, oldest first.
  std::vector<int> ConfigsOf(TrialId trial) const {
    std::vector<int> configs;
    for (const Exploit& exploit : lineage.AncestryOf(trial))
      configs.push_back(exploit.config->get<int>());
    return configs;
  }

  Lineage lineage;
};

TEST_F(LineageTest, AncestryRunsThroughTheDonorAsItWasWhenItSaved) {
  Clone(1, {0, 0}, 10);
  Report(1, 4);
  Save({1, 1});
  Clone(1, {2, 0}, 11);
  Report(2, 5);
  Clone(2, {1, 1}, 20);
  EXPECT_THAT(ConfigsOf(2), ::testing::ElementsAre(10, 20));
  EXPECT_THAT(ConfigsOf(1), ::testing::ElementsAre(11));
  EXPECT_THAT(ConfigsOf(0), ::testing::IsEmpty());
  EXPECT_EQ(lineage.exploits().size(), 3);
  EXPECT_EQ(lineage.PolicyOf(2),
            "[\"1\",\"0\",2,2,0,10]\n[\"2\",\"1\",5,4,10,20]\n");
}

TEST_F(LineageTest, ARestartKeepsAnExploitUnlessItGoesBackBeforeIt) {
  Clone(1, {0, 0}, 10);
  Restart(1, 10, 2);
  EXPECT_THAT(ConfigsOf(1), ::testing::ElementsAre(10));
  Restart(1, 1, 2);
  EXPECT_THAT(ConfigsOf(1), ::testing::IsEmpty());
  Clone(2, {0, 0}, 20);
  Restart(2, 20, 0);
  EXPECT_THAT(ConfigsOf(2), ::testing::IsEmpty());
}

TEST_F(LineageTest, ACloneOfItselfCountsOnceItHasSaved) {
  lineage.Add(
      Decided{.action = {Action::Kind::kClone, 1, 1, 10}, .after_saving = 3});
  Save({1, 1});
  EXPECT_THAT(ConfigsOf(1), ::testing::IsEmpty());
  Report(1, 3);
  Save({1, 2});
  Save({1, 3});
  EXPECT_EQ(lineage.PolicyOf(1), "[\"1\",\"1\",3,3,1,10]\n");
}

TEST_F(LineageTest, ATrialThatCopiedNoneHasItsOwnConfigAsItsPolicy) {
  lineage.Add(Decided{.action = {Action::Kind::kPause, 2}});
  EXPECT_EQ(lineage.PolicyOf(2), "[\"2\",\"2\",0,0,2,2]\n");
  EXPECT_THROW(lineage.PolicyOf(3), NotFoundError);
}

}  // namespace
}  // namespace tune::internal
