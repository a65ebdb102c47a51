#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <string>

#include "os/private_dir.h"
#include "record/reader.h"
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

void Overfit(const Config& /*config*/, Context& context) {
  for (const int loss : {3, 1, 2}) context.Report({{"loss", loss}});
}
TUNE_REGISTER_FUNCTION(Overfit);

Experiment Overfitting(const std::filesystem::path& dir, const char* scope) {
  return {.settings = {{"name", scope},
                       {"trainable", {{"name", "Overfit"}}},
                       {"metric", "loss"},
                       {"mode", "min"},
                       {"scope", scope}},
          .base_dir = dir};
}

TEST(FindTest, EveryAnswerFollowsTheExperimentsScope) {
  const internal::PrivateDir dir;
  const Analysis all =
      tune::Run(Overfitting(dir.path(), "all"), {.quiet = true}).value();
  EXPECT_EQ(all.Trials()->at(0).best_result["loss"], 1);
  EXPECT_EQ(all.Trials()->at(0).last_result["loss"], 2);
  EXPECT_EQ(all.FindFront()->at(0).result["loss"], 1);

  const Analysis last =
      tune::Run(Overfitting(dir.path(), "last"), {.quiet = true}).value();
  EXPECT_TRUE(last.Trials()->at(0).best_result.is_null());
  EXPECT_EQ(last.FindFront()->at(0).result["loss"], 2);
}

TEST(FindTest, ADetachedRunKeepsTheOrderOfParameters) {
  const internal::PrivateDir dir;
  Experiment experiment = Overfitting(dir.path(), "last");
  experiment.settings["config"] = {{"a", {{"choice", {1, 2}}}},
                                   {"b", {{"choice", {1, 2}}}}};
  experiment.parameter_order = {"b", "a"};
  const Analysis analysis =
      tune::Run(experiment, {.quiet = true, .detach = true}).value();
  EXPECT_TRUE(Control(analysis.dir()).Watch().ok());
  EXPECT_EQ(internal::RecordReader(analysis.dir()).Note("origin")["parameters"],
            Config::array({"b", "a"}));
}

TEST(FindTest, PathsInOptionsAreExpandedAsThoseInAFile) {
  const internal::PrivateDir dir;
  const Experiment experiment = Overfitting(dir.path(), "last");
  std::ofstream(dir.path() / "e.json") << experiment.settings;
  setenv("TUNE_TEST_PLACE", dir.path().c_str(), 1);
  EXPECT_EQ(Experiment::FromFile("$TUNE_TEST_PLACE/e.json").value().base_dir,
            dir.path());
  const auto run = tune::Run(experiment, {.cluster = "$TUNE_TEST_PLACE/none"});
  EXPECT_THAT(run.status().ToString(),
              ::testing::HasSubstr((dir.path() / "none").string()));
  unsetenv("TUNE_TEST_PLACE");
}

}  // namespace
}  // namespace tune
