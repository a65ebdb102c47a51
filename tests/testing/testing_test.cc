// This program links only the trial side.
#include "tune/testing.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <stdexcept>
#include <string>

namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

// Gradient descent with momentum on x^2, which `forgets` to save the momentum.
class Momentum : public tune::Trainable {
 public:
  void Setup(const tune::Config& config) override {
    lr_ = config.value("lr", 0.25);
    forgets_ = config.value("forgets", false);
  }
  tune::Metrics Step() override {
    velocity_ = velocity_ / 2 - lr_ * 2 * x_;
    x_ += velocity_;
    return {{"x", x_}, {"step", context().iteration() + 1}};
  }
  void SaveCheckpoint(const fs::path& dir) override {
    std::ofstream(dir / "state") << tune::Metrics{x_, forgets_ ? 0 : velocity_};
  }
  void LoadCheckpoint(const fs::path& dir) override {
    const auto state = tune::Metrics::parse(std::ifstream(dir / "state"));
    x_ = state[0];
    velocity_ = state[1];
  }

 private:
  double lr_ = 0;
  bool forgets_ = false;
  double x_ = 8;
  double velocity_ = 0;
};

class Unsaved : public tune::Trainable {
 public:
  tune::Metrics Step() override {
    return {{"done", context().iteration() == 2}};
  }
};

TEST(Momentum, DescendsAndResumes) {
  const auto output =
      tune::testing::Run<Momentum>({.config = {{"lr", 0.25}}, .steps = 2});
  EXPECT_EQ(output.reports.back()["x"], 0);
  EXPECT_EQ(tune::testing::CheckResume<Momentum>(), "");
}

TEST(Testing, NamesTheFirstReportThatALossyCheckpointChanges) {
  EXPECT_EQ(
      tune::testing::CheckResume<Momentum>({.config = {{"forgets", true}}}),
      R"(from the checkpoint of report 1, report 2 is {"step":2,"x":2.0}, but in the unbroken run {"step":2,"x":0.0})");
}

TEST(Testing, ACheckpointIsSavedAndGiven) {
  const fs::path dir =
      fs::path(testing::TempDir()) / ("tune-saved-" + std::to_string(getpid()));
  const auto whole = tune::testing::Run<Momentum>({.steps = 4});
  tune::testing::Run<Momentum>({.steps = 3, .save_to = dir});
  const auto rest = tune::testing::Run<Momentum>(
      {.steps = 1, .checkpoint = dir, .iteration = 3});
  EXPECT_EQ(rest.reports, std::vector<tune::Metrics>(1, whole.reports.at(3)));
  EXPECT_THROW(tune::testing::Run<Momentum>({.save_to = dir}),
               std::invalid_argument);
  fs::remove_all(dir);
  EXPECT_THROW(tune::testing::Run<Momentum>({.checkpoint = dir}),
               std::invalid_argument);
  EXPECT_THROW(tune::testing::Run<Unsaved>({.save_to = dir}),
               std::invalid_argument);
}

TEST(Testing, DoneEndsATrialAndOneThatCannotSaveFailsTheCheck) {
  EXPECT_EQ(tune::testing::Run<Unsaved>().reports.size(), 3);
  EXPECT_THAT(tune::testing::CheckResume<Unsaved>(),
              HasSubstr("no checkpoint"));
}

TEST(Testing, AFunctionReturnsItsValueOrThrowsItsOwnException) {
  const auto describe = [](const tune::Config& config, tune::Context& context) {
    return tune::Metrics{config["a"], context.seed(),
                         context.AvailableResources()["gpu"]};
  };
  EXPECT_EQ(tune::testing::Run(describe, {.config = {{"a", 1}},
                                          .seed = 2,
                                          .available_resources = {{"gpu", 3}}})
                .value,
            tune::Metrics({1, 2, 3}));
  EXPECT_THROW(tune::testing::Run([] { throw std::domain_error("mine"); }),
               std::domain_error);
}

TEST(Testing, TellsChanceFromABadCheckpointAndKeepsThePreprocessor) {
  int calls = 0;
  int fits = 0;
  const auto train = [&](const tune::Config& /*config*/,
                         tune::Context& context) {
    context.Preprocessor([&] { return ++fits; });
    for (int64_t step = context.iteration(); step < 3; ++step)
      context.Report({{"step", step}, {"speed", ++calls}},
                     [](const fs::path& /*dir*/) {});
  };
  EXPECT_THAT(tune::testing::CheckResume(train),
              HasSubstr("two unbroken runs differ"));
  fits = 0;
  EXPECT_EQ(tune::testing::CheckResume(train, {.ignore = {"speed"}}), "");
  EXPECT_EQ(fits, 3);  // In the three unbroken runs, and in no resumed one.
}

}  // namespace
