// What a trial writes under tunectl's names survives, and our leftovers do not.
#include <gtest/gtest.h>

#include <string>

#include "files/checkpoints.h"
#include "files/layout.h"
#include "files/set_aside.h"
#include "files/trial_log.h"
#include "files/views.h"
#include "os/private_dir.h"

namespace tune::internal {
namespace {

class OwnFiles : public testing::Test {
 protected:
  OwnFiles() {
    MakeDirs(trial_);
    MakeDirs(WorkDir(dir_.path()));
  }

  Path Publish(int64_t index, const std::string& weights) {
    const Path staging = FreshPath(WorkDir(dir_.path()));
    MakeDirs(staging);
    WriteFile(staging / "w", weights);
    PublishCheckpoint(staging, SumTree(staging).digest, dir_.path(),
                      {0, index});
    return CheckpointDir(dir_.path(), {0, index});
  }

  const PrivateDir dir_;
  const Path trial_ = TrialDir(dir_.path(), 0);
  const Path aside_ = SetAsideDir(trial_);
};

TEST_F(OwnFiles, OurLeftoversAreRemoved) {
  Publish(0, "lost");
  EXPECT_EQ(ReadFile(Publish(0, "again") / "w"), "again");
  EXPECT_FALSE(
      SweepCheckpoints(dir_.path(), 0, [](CheckpointId) { return nullptr; }));
  EXPECT_TRUE(is_empty(trial_));
}

TEST_F(OwnFiles, RetiringKeepsWhatTheTrialAddedOrOverwrote) {
  WriteFile(Publish(0, "ours") / "extra", "added");
  WriteFile(Publish(1, "ours") / "w", "overwritten");
  for (const int64_t index : {0, 1})
    RetireCheckpoint(dir_.path(), {0, index})();
  EXPECT_TRUE(ListCheckpointFolders(trial_).empty());
  EXPECT_EQ(ReadFile(aside_ / "checkpoint_000000/extra"), "added");
  EXPECT_FALSE(exists(aside_ / "checkpoint_000000/w"));
  EXPECT_EQ(ReadFile(aside_ / "checkpoint_000001/w"), "overwritten");
}

TEST_F(OwnFiles, OnlyWhatFollowsOurRowsIsRescued) {
  const Path csv = trial_ / "progress.csv";
  WriteFile(csv,
            "trial_id,sequence,iterations_since_restore,a\n0,1,1,\"x,\ny\"\n");
  AppendToFile(csv, std::string(5, '\0'));
  EXPECT_FALSE(HoldsTrialsData(csv));
  WriteFile(csv, "trial_id,sequence,iterations_since_restore\n0,1,1\na,b\n");
  RescueTrialsData(csv);
  EXPECT_EQ(ReadFile(aside_ / "progress.csv"), "a,b\n");
  WriteFile(csv, "c,d\n");
  RescueTrialsData(csv);
  EXPECT_EQ(ReadFile(aside_ / "progress.csv.1"), "c,d\n");
}

TEST_F(OwnFiles, ALogThatTheTrialReplacesIsSetAside) {
  const Path log = trial_ / "stdout.log";
  TrialLogs logs(12);
  WriteFile(trial_ / "stdout.log.1", "own");
  logs.Append(log, 1, "one\n");
  WriteFile(log, "the trial's");
  for (const char* line : {"two\n", "three\n", "four\n"})
    logs.Append(log, 1, line);
  EXPECT_EQ(ReadFile(aside_ / "stdout.log"), "the trial's");
  EXPECT_EQ(ReadFile(aside_ / "stdout.log.1"), "own");
  EXPECT_EQ(ReadFile(trial_ / "stdout.log.1"), "two\nthree\n");
  TrialLogs().Append(log, 2, "next run\n");
  EXPECT_EQ(ReadFile(log), "four\nnext run\n");
}

}  // namespace
}  // namespace tune::internal
