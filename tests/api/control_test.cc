#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <memory>
#include <thread>

#include "os/private_dir.h"
#include "tune/tune.h"

namespace tune {
namespace {

// Goes on for ever if x is 0, and otherwise takes one step.
class Steerable : public Trainable {
 public:
  void Setup(const Config& config) override { x_ = config["x"]; }
  Metrics Step() override {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    return {{"y", x_}, {"done", x_ != 0}};
  }
  void SaveCheckpoint(const std::filesystem::path& dir) override {
    std::ofstream(dir / "x") << x_;
  }
  void LoadCheckpoint(const std::filesystem::path& /*dir*/) override {}

 private:
  double x_ = 0;
};
TUNE_REGISTER_TRAINABLE(Steerable);

class ControlTest : public testing::Test {
 protected:
  ~ControlTest() override { control_.Stop().IgnoreError(); }

  absl::StatusOr<Analysis> Detach() {
    return tune::Run(
        experiment_,
        {.resources = {{"cpu", 1}}, .quiet = true, .detach = true});
  }

  static void AwaitStatus(const Analysis& analysis, size_t trial,
                          TrialStatus status) {
    while (analysis.Trials()->size() <= trial ||
           analysis.Trials()->at(trial).status != status)
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }

  internal::PrivateDir dir_;
  Experiment experiment_{.settings = {{"name", "e"},
                                      {"trainable", {{"name", "Steerable"}}},
                                      {"metric", "y"},
                                      {"mode", "max"},
                                      {"config", {{"x", {{"choice", {0}}}}}}},
                         .base_dir = dir_.path()};
  Control control_{dir_.path() / "results/e"};
};

TEST_F(ControlTest, ADetachedRunOfALinkedTrainableIsSteered) {
  const auto analysis = Detach();
  ASSERT_TRUE(analysis.ok()) << analysis.status();
  AwaitStatus(*analysis, 0, TrialStatus::kRunning);
  EXPECT_TRUE(absl::IsInvalidArgument(Detach().status()));

  const tune::Control control(analysis->dir());
  const auto warnings = control.Add({{"x", 7}});
  const absl::Status paused = control.Pause(0);

  ASSERT_TRUE(warnings.ok() && paused.ok()) << warnings.status() << paused;
  EXPECT_THAT(*warnings, testing::ElementsAre(testing::HasSubstr("x = 7")));
  AwaitStatus(*analysis, 1, TrialStatus::kTerminated);
  EXPECT_EQ(analysis->Trials()->at(0).status, TrialStatus::kPaused);
  EXPECT_TRUE(control.Resume(0).ok());
  AwaitStatus(*analysis, 0, TrialStatus::kRunning);
  EXPECT_TRUE(absl::IsInvalidArgument(control.Stop(1)));
  EXPECT_TRUE(absl::IsInvalidArgument(control.Add({{"z", 1}}).status()));
  EXPECT_TRUE(absl::IsInvalidArgument(control.Set({{"seed", 1}})));
  EXPECT_TRUE(control.Set({{"goal", 5}}).ok());
  EXPECT_TRUE(control.Watch().ok());
  EXPECT_EQ(analysis->FindBest()->config["x"], 7);
  EXPECT_TRUE(absl::IsAborted(control.Pause(0)));
}

TEST_F(ControlTest, WhatLivesInThisProcessCannotDetach) {
  experiment_.callbacks = {std::make_shared<Callback>()};
  EXPECT_THAT(Detach().status().ToString(), testing::HasSubstr("`callbacks`"));
  EXPECT_FALSE(exists(dir_.path() / "results"));
}

TEST_F(ControlTest, ATrialIsAddedToASpaceWithAFunction) {
  experiment_.settings["config"] = {{"x", 1}, {"twice", {{"$function", "f"}}}};
  experiment_.functions["f"] = [](const Config& config, uint64_t /*seed*/) {
    return 2 * config["x"].get<int>();
  };
  ASSERT_TRUE(tune::Run(experiment_, {.quiet = true}).ok());
  ASSERT_TRUE(control_.Add({{"x", 3}}).ok());
  const auto analysis = tune::Run(experiment_, {.quiet = true});
  EXPECT_EQ(analysis->Trials()->at(1).config, Config({{"x", 3}, {"twice", 6}}));
}

}  // namespace
}  // namespace tune
