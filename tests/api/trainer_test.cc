#include "tune/trainer.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "os/private_dir.h"

namespace tune {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

int warmings = 0;

void Warm(const Config& /*config*/, Context& /*context*/) { ++warmings; }
TUNE_REGISTER_FUNCTION(Warm);

Metrics Introduce(const Config& /*config*/, Context& /*context*/) {
  const char* greeting = std::getenv("GREETING");
  return {{"pid", getpid()},
          {"warmings", warmings},
          {"greeting", greeting == nullptr ? "" : greeting}};
}
TUNE_REGISTER_FUNCTION(Introduce);

// Four steps, of which the second scores best. Rank 1 goes wrong before step
// `fault_at`.
int64_t Steps(const Config& config, Context& context) {
  const int64_t start = context.iteration();
  for (int64_t step = start + 1; step <= 4; ++step) {
    if (context.rank() == 1 && step == config.value("fault_at", 0) &&
        (start == 0 || config["always"] == true)) {
      if (config["fault"] == "throw")
        throw std::runtime_error("my own mistake");
      if (config["fault"] == "hang") pause();
      std::raise(SIGKILL);
    }
    context.Report(
        {{"n", 10 * step + context.rank()}, {"loss", std::abs(step - 2)}},
        [&](const std::filesystem::path& dir) {
          std::ofstream(dir / "step") << step;
        });
  }
  return 100 * start + context.rank();
}
TUNE_REGISTER_FUNCTION(Steps);

class TrainerTest : public testing::Test {
 protected:
  Trainer& Started(const std::string& hook = "") {
    trainer_.emplace(experiment_,
                     RunOptions{.resources = {{"cpu", 2}}, .quiet = true});
    EXPECT_EQ(trainer_->Start(hook), absl::OkStatus());
    return *trainer_;
  }

  static Config Fault(const char* fault, bool always = false) {
    return {{"fault", fault}, {"fault_at", 3}, {"always", always}};
  }

  static int StepIn(const absl::StatusOr<std::filesystem::path>& checkpoint) {
    int step = 0;
    std::ifstream(checkpoint.value() / "step") >> step;
    return step;
  }

  bool HasSaved(int step) {
    const auto latest = trainer_->LatestCheckpoint();
    return latest.ok() && StepIn(latest) == step;
  }

  internal::PrivateDir dir_;
  Experiment experiment_{
      .settings =
          {{"name", "t"},
           {"scaling", {{"num_workers", 2}}},
           {"checkpoint",
            {{"every", 1}, {"keep", 1}, {"score", "loss"}, {"order", "min"}}}},
      .base_dir = dir_.path()};
  std::optional<Trainer> trainer_;
};

TEST_F(TrainerTest, WorkersServeRunAfterRunAndAreGoneAfterShutdown) {
  Trainer& trainer = Started("Warm");
  const std::vector<Metrics> first = trainer.Run("Introduce").value();
  EXPECT_THAT(trainer.Run("Steps").value(), ElementsAre(0, 1));
  EXPECT_EQ(trainer.Run("Introduce").value(), first);
  EXPECT_EQ(trainer.Shutdown(), absl::OkStatus());
  ASSERT_EQ(first.size(), 2);
  for (const Metrics& worker : first) {
    EXPECT_EQ(worker["warmings"], 1);
    EXPECT_NE(kill(worker["pid"], 0), 0);
  }
  EXPECT_TRUE(absl::IsFailedPrecondition(trainer.Run("Steps").status()));
}

TEST_F(TrainerTest, AnUploadOutlivesTheFolder) {
  experiment_.settings["upload"] = (dir_.path() / "store").string();
  ASSERT_TRUE(Started().Run("Steps").ok());
  ASSERT_EQ(trainer_->Shutdown(), absl::OkStatus());
  std::filesystem::remove_all(dir_.path() / "results");
  ASSERT_EQ(Started().Shutdown(), absl::OkStatus());
  const auto trials =
      Analysis::Open(dir_.path() / "results" / "t").value().Trials().value();
  ASSERT_EQ(trials.size(), 3);  // Each Start is one too.
  EXPECT_EQ(StepIn(trials[1].checkpoint.value()), 4);
}

TEST_F(TrainerTest, MisuseIsAnError) {
  Trainer unstarted(experiment_);
  EXPECT_TRUE(absl::IsFailedPrecondition(unstarted.Run("Steps").status()));
  EXPECT_TRUE(absl::IsFailedPrecondition(unstarted.Finish().status()));
  EXPECT_FALSE(unstarted.Next());
  EXPECT_TRUE(absl::IsInvalidArgument(
      Trainer(experiment_, {.resources = {{"cpu", 1}}}).Start()));
  Trainer& trainer = Started();
  EXPECT_THAT(trainer.Run("Stepz").status().ToString(),
              HasSubstr(R"(did you mean "Steps")"));
  EXPECT_EQ(trainer.Begin("Steps"), absl::OkStatus());
  EXPECT_TRUE(absl::IsFailedPrecondition(trainer.Begin("Steps")));
}

TEST_F(TrainerTest, TheIteratorYieldsAllRanksAndCanBeDrainedEarly) {
  Trainer& trainer = Started();
  ASSERT_EQ(trainer.Begin("Steps"), absl::OkStatus());
  for (const int step : {10, 20}) {
    const std::vector<Metrics> ranks = trainer.Next().value();
    EXPECT_EQ(ranks.at(0)["n"], step);
    EXPECT_EQ(ranks.at(1)["n"], step + 1);
  }
  EXPECT_THAT(trainer.Finish().value(), ElementsAre(0, 1));
  EXPECT_FALSE(trainer.Next());
  EXPECT_EQ(StepIn(trainer.BestCheckpoint()), 2);
  EXPECT_EQ(StepIn(trainer.LatestCheckpoint()), 4);
}

TEST_F(TrainerTest, AnExceptionReachesTheCallerUnretriedAndTheTrainerGoesOn) {
  Trainer& trainer = Started("Warm");
  EXPECT_THAT(trainer.Run("Steps", Fault("throw")).status().ToString(),
              HasSubstr("rank 1: my own mistake"));
  EXPECT_EQ(trainer.Run("Introduce").value().at(1)["warmings"], 1);
  EXPECT_EQ(Analysis::Open(dir_.path() / "results/t")->Trials()->at(1).attempts,
            1);
}

TEST_F(TrainerTest, ADeadRankRestartsTheGroupThreeTimes) {
  Trainer& trainer = Started();
  EXPECT_THAT(trainer.Run("Steps", Fault("die")).value(),
              ElementsAre(200, 201));
  EXPECT_THAT(trainer.Run("Steps", Fault("die", true)).status().ToString(),
              HasSubstr("SIGKILL"));
  EXPECT_EQ(Analysis::Open(dir_.path() / "results/t")->Trials()->at(2).attempts,
            4);
}

TEST_F(TrainerTest, AnUnfinishedRunGoesOnWhenALaterTrainerAsksForIt) {
  experiment_.settings["failure"]["grace_s"] = 0.1;
  ASSERT_EQ(Started().Begin("Steps", Fault("hang")), absl::OkStatus());
  trainer_->Next();
  trainer_->Next();
  // A step's result comes before its checkpoint.
  while (!HasSaved(2)) std::this_thread::yield();
  EXPECT_EQ(trainer_->Shutdown(), absl::OkStatus());
  const std::vector<Metrics> values =
      Started().Run("Steps", Fault("hang")).value();
  EXPECT_THAT(values, ElementsAre(200, 201));
}

TEST_F(TrainerTest, ACommandRunsOnEveryWorker) {
  Trainer& trainer = Started();
  ASSERT_EQ(trainer.BeginCommand({"tunectl", "report", "x={x}"}, {{"x", 7}}),
            absl::OkStatus());
  EXPECT_THAT(trainer.Next().value(),
              ElementsAre(Metrics{{"x", 7}}, Metrics{{"x", 7}}));
  EXPECT_THAT(trainer.Finish().value(), ElementsAre(nullptr, nullptr));
  EXPECT_TRUE(absl::IsInvalidArgument(trainer.BeginCommand({"echo", "{y}"})));
}

TEST_F(TrainerTest, AUsersBackEndSetsEachRanksEnvironment) {
  experiment_.settings["group"]["backend"] = "mine";
  experiment_.backends["mine"].environment =
      [](const std::vector<RankPlace>& ranks, int rank) {
        return std::map<std::string, std::string>{
            {"GREETING", ranks[0].address + " from " +
                             std::to_string(ranks[rank].local_rank)}};
      };
  EXPECT_EQ(Started().Run("Introduce").value().at(1)["greeting"],
            "127.0.0.1 from 1");
}

}  // namespace
}  // namespace tune
