// Each step adds a tree, with as many threads as the trial has CPUs just now.
#include <tune/trainable.h>

#include "booster.h"

void Boost(const tune::Config& config, tune::Context& context) {
  const boosting::Split data(context.File("data"));
  boosting::Booster booster(data);
  if (context.checkpoint()) booster.Load(*context.checkpoint() / "model.json");
  for (const auto& [name, value] : config.items())
    booster.Set(name, value.dump());
  const int cpus = context.resources().at("cpu");
  booster.Set("nthread", std::to_string(cpus));
  while (true) {
    booster.AddTree();
    const auto [logloss, accuracy] = booster.Validate();
    context.Report({{"logloss", logloss},
                    {"accuracy", accuracy},
                    {"threads", booster.threads()}},
                   [&](const std::filesystem::path& dir) {
                     booster.Save(dir / "model.json");
                   });
  }
}
TUNE_REGISTER_FUNCTION(Boost);
