#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <iostream>

#include "os/private_dir.h"
#include "tune/debug.h"
#include "tune/tune.h"

namespace tune {
namespace {

double Talkative(const Config& config, Context& context) {
  std::cout << "seed " << context.seed();
  if (config["x"] == 2) std::exit(9);
  return config["x"];
}
TUNE_REGISTER_FUNCTION(Talkative);

TEST(FindTest, FindsAFailedTrialAndRunsItAgain) {
  const internal::PrivateDir dir;
  const Experiment experiment{
      .settings = {{"name", "e"},
                   {"trainable", {{"name", "Talkative"}}},
                   {"metric", "y"},
                   {"mode", "max"},
                   {"config", {{"x", {{"grid_search", {1, 3, 2}}}}}}},
      .base_dir = dir.path()};
  EXPECT_EQ(Debug(experiment).value(), 0);
  const Analysis analysis = tune::Run(experiment, {.quiet = true}).value();
  EXPECT_EQ(ListExperiments(dir.path() / "results").value().at(0).best, 3);
  EXPECT_EQ(analysis.FindTrials({.top = 1}).value().at(0).id, 1);
  EXPECT_FALSE(analysis.FindTrials({.sort = "z"}).ok());
  EXPECT_FALSE(analysis.CommandLine(analysis.FindBest().value()).ok());

  const Trial failed =
      analysis.FindTrials({.where = R"({status} == "ERROR")"}).value().at(0);
  std::string printed;
  EXPECT_TRUE(analysis
                  .ReadLogs(
                      failed.id, [&](auto text) { printed += text; }, true)
                  .ok());
  EXPECT_EQ(printed, "seed " + std::to_string(failed.seed));
  EXPECT_EQ(Debug(experiment, {.trial = failed.id}).value(), 9);
}

}  // namespace
}  // namespace tune
