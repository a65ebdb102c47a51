#include "launch/job_pool.h"

#include <gmock/gmock.h>

#include "launch/allocation.h"
#include "launch/demand.h"
#include "launch/slurm_commands.h"

namespace tune::internal {
namespace {

using Stage = JobState::Stage;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Key;

struct FakeLauncher : Launcher {
  void Submit(int number) override {
    ++submissions;
    if (!refusal.empty()) throw Error(refusal);
    jobs[number] = born_as;
  }
  std::map<int, JobState> Poll() override {
    ++polls;
    return jobs;
  }
  void Cancel(int number) override { jobs.erase(number); }
  void CancelAll() override { jobs.clear(); }
  void AvoidMachineOf(int /*number*/, const std::string& worker) override {
    avoided.push_back(worker);
  }

  std::map<int, JobState> jobs;
  Strings avoided;
  JobState born_as{Stage::kWaiting, "queued"};
  std::string refusal;
  int submissions = 0;
  int polls = 0;
};

struct CrewTest : ::testing::Test {
  JobPoolReport Pass(int seconds, const JobDemand& demand) {
    JobPoolReport report;
    for (const int end = now + seconds;
         now < end && report.fatal_error.empty();)
      report = pool.Step(demand, ++now);
    return report;
  }

  FakeLauncher launcher;
  JobPool pool{launcher, 3};
  int now = 0;
};

TEST_F(CrewTest, CancelsWhatEarlierRunsLeftAndKeepsToTheLimit) {
  launcher.jobs[77] = {};
  EXPECT_EQ(Pass(5, {.wanted = 10}).status, "queued");
  EXPECT_THAT(launcher.jobs, ElementsAre(Key(1), Key(2), Key(3)));
}

TEST_F(CrewTest, WithdrawsWaitingJobsThatAreNoLongerWanted) {
  Pass(5, {.wanted = 3});
  Pass(5, {.present = {2}, .wanted = 1});
  EXPECT_THAT(launcher.jobs, ElementsAre(Key(1), Key(2)));
}

TEST_F(CrewTest, ReplacesJobsThatVanishOrDepart) {
  Pass(1, {.wanted = 2});
  launcher.jobs.erase(1);
  Pass(5, {.departed = {2}, .wanted = 2});
  EXPECT_THAT(launcher.jobs, ElementsAre(Key(3), Key(4)));
}

TEST_F(CrewTest, ReportsAWorkerWhoseJobHasEnded) {
  Pass(1, {.wanted = 1});
  launcher.jobs.clear();
  EXPECT_THAT(Pass(1, {.present = {1}}).ended, ElementsAre(Key(1)));
}

TEST_F(CrewTest, SoonFindsWhyAWorkerHasFallenSilent) {
  Pass(1, {.wanted = 1});
  Pass(3600, {.present = {1}});
  launcher.jobs[1] = {Stage::kFailed, "OOMKilled"};
  std::string reason;
  for (int second = 0; second < 3; ++second)
    reason += Pass(1, {.present = {1}, .any_silent = true}).ended[1].reason;
  EXPECT_EQ(reason, "OOMKilled");
}

TEST_F(CrewTest, ReplacesAWorkerThatIsSetAsideAndAvoidsItsMachine) {
  Pass(1, {.wanted = 2});
  Pass(5, {.present = {2},
           .departed = {1},
           .wanted = 1,
           .set_aside = {{1, "n7-worker-1"}}});
  EXPECT_THAT(launcher.avoided, ElementsAre("n7-worker-1"));
  EXPECT_THAT(launcher.jobs, ElementsAre(Key(2), Key(3)));
}

TEST_F(CrewTest, SparesTheManagerWhileNothingChanges) {
  Pass(3600, {.wanted = 3});
  EXPECT_LT(launcher.polls, 170);
}

TEST_F(CrewTest, BacksOffWhileSubmissionsFail) {
  launcher.refusal = "job submit limit reached";
  const JobPoolReport report = Pass(600, {.wanted = 1});
  EXPECT_EQ(report.status, launcher.refusal);
  EXPECT_EQ(report.fatal_error, "");
  EXPECT_LT(launcher.submissions, 13);
  launcher.refusal = "";
  EXPECT_EQ(Pass(125, {.wanted = 1}).status, "queued");
}

TEST_F(CrewTest, GivesUpOnWrongSettingsOnlyIfNoneEverWorked) {
  launcher.refusal = "Invalid partition";
  EXPECT_EQ(Pass(1, {.wanted = 1}).fatal_error, launcher.refusal);
  launcher.refusal = "";
  Pass(5, {.wanted = 1});
  launcher.refusal = "Invalid partition";
  EXPECT_EQ(Pass(60, {.wanted = 2}).fatal_error, "");
}

TEST_F(CrewTest, GivesUpOnWorkersThatAlwaysFailToStart) {
  launcher.born_as = {Stage::kFailed, "no such program"};
  EXPECT_THAT(Pass(60, {.wanted = 1}).fatal_error,
              HasSubstr("no such program"));
  EXPECT_EQ(launcher.submissions, 3);
}

TEST_F(CrewTest, GivesUpOnJobsThatWouldWaitForEver) {
  launcher.born_as = {Stage::kStuck, "PartitionTimeLimit"};
  EXPECT_THAT(Pass(60, {.wanted = 2}).fatal_error,
              HasSubstr("PartitionTimeLimit"));
  EXPECT_TRUE(launcher.jobs.empty());
}

TEST_F(CrewTest, PollsSeveralTimesInAGraceTime) {
  launcher.born_as = {Stage::kRunning, "", 20};
  Pass(1000, {.wanted = 1});
  launcher.polls = 0;
  Pass(100, {.present = {1}});
  EXPECT_EQ(launcher.polls, 20);
}

TEST(SlurmCommandsTest, AllAddressTheClusterThatTheUserSubmitsTo) {
  EXPECT_EQ(ForSlurmCommands({{"SBATCH_CLUSTERS", "far"},
                              {"SLURM_CLUSTERS", "near"},
                              {"SBATCH_ACCOUNT", "ml"},
                              {"SQUEUE_QOS", "low"}}),
            (Environment{{"SLURM_CLUSTERS", "far"}, {"SBATCH_ACCOUNT", "ml"}}));
  EXPECT_EQ(
      ForSlurmCommands({{"SBATCH_CLUSTERS", "far"}, {"SLURM_JOB_ID", "7"}}),
      (Environment{{"SLURM_JOB_ID", "7"}}));
}

TEST(AllocationTest, CountsTheGpusOfANode) {
  EXPECT_EQ(CountGpus("gpu:4(IDX:0-3)"), 4);
  EXPECT_EQ(CountGpus("mps:50,gpu:2080ti:2(IDX:0,3),gpu:a100:1(IDX:4)"), 3);
  EXPECT_EQ(CountGpus("gpu(CNT:2),gpumem:9"), 2);
  EXPECT_EQ(CountGpus(""), 0);
}

TEST(DemandTest, CountsWholeWorkersBeyondTheRoomThereIs) {
  const Bundle one = {{"cpu", kWhole}};
  const Bundle two = {{"cpu", 2 * kWhole}};
  Ledger ledger;
  ledger.AddNode({}, "", one);
  const std::vector<PlacementGroup> six(6, {{one}});
  EXPECT_EQ(WorkersFor(six, ledger, two, 10), 3);
  EXPECT_EQ(WorkersFor(six, ledger, two, 2), 2);
  const PlacementGroup apart{{one, one, one}, Strategy::kStrictSpread};
  EXPECT_EQ(WorkersFor({apart}, ledger, two, 10), 2);
  EXPECT_EQ(WorkersFor({apart}, ledger, two, 1), 0);
}

TEST(AllocationTest, ReadsSlurmsTimesAndAmounts) {
  EXPECT_EQ(ParseSlurmTime("0:59\n"), 59);
  EXPECT_EQ(ParseSlurmTime("2-03:04:05"), 183845);
  EXPECT_EQ(ParseSlurmTime("UNLIMITED"), std::nullopt);
  EXPECT_EQ(AllocatedResources(
                {{"SLURM_CPUS_ON_NODE", "4"}, {"SLURM_MEM_PER_CPU", "256"}}),
            (std::map<std::string, double>{
                {"cpu", 4}, {"gpu", 0}, {"memory", 1 << 30}}));
}

}  // namespace
}  // namespace tune::internal
