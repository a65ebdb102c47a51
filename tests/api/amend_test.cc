#include <gmock/gmock.h>

#include "os/file.h"
#include "os/private_dir.h"
#include "tune/tune.h"

namespace tune {
namespace {

Metrics EchoX(const Config& config, Context& /*context*/) {
  return {{"y", config["x"]}};
}
TUNE_REGISTER_FUNCTION(EchoX);

TEST(AmendAndWarmStart, WorkFromAProgram) {
  const internal::PrivateDir dir;
  internal::WriteFile(dir.path() / "old.csv", "x,y\n0.25,1\n0.5,2\n");
  Experiment experiment{.settings = nlohmann::json::parse(R"({
      "name": "e", "trainable": {"name": "EchoX"}, "metric": "y", "mode": "max",
      "config": {"x": {"uniform": [0, 1]}}, "warm_start": ["old.csv"]})"),
                        .base_dir = dir.path()};
  RunOptions options{.resources = {{"cpu", 1}}, .quiet = true};
  ASSERT_TRUE(tune::Run(experiment, options).ok());

  experiment.settings["config"]["x"]["uniform"] = {2, 3};
  experiment.settings["num_samples"] = 2;
  EXPECT_EQ(tune::Run(experiment, options).status().code(),
            absl::StatusCode::kInvalidArgument);
  options.amend = true;
  const auto analysis = tune::Run(experiment, options);
  ASSERT_TRUE(analysis.ok()) << analysis.status();
  const auto trials = *analysis->Trials();
  ASSERT_EQ(trials.size(), 2);
  EXPECT_EQ(trials[0].config["x"], 0.5);
  EXPECT_GE(trials[1].config["x"], 2);
}

}  // namespace
}  // namespace tune
