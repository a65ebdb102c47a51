// A program with its trainable linked in. Usage: linked_example [STORAGE]
#include <tune/tune.h>

#include <fstream>
#include <iostream>

// Gradient descent on (x - 3)^2.
void Descend(const tune::Config& config, tune::Context& context) {
  double x = 0;
  if (context.checkpoint()) std::ifstream(*context.checkpoint() / "x") >> x;
  for (int64_t step = context.iteration(); step < 10; ++step) {
    x -= config["lr"].get<double>() * 2 * (x - 3);
    context.Report({{"loss", (x - 3) * (x - 3)}, {"done", step == 9}},
                   [&](const std::filesystem::path& dir) {
                     std::ofstream(dir / "x") << tune::Metrics(x);
                   });
  }
}
TUNE_REGISTER_FUNCTION(Descend);

int main(int argc, char** argv) {
  tune::Init(argc, argv);
  tune::Experiment experiment;
  experiment.settings = {{"name", "linked"},
                         {"trainable", {{"name", "Descend"}}},
                         {"metric", "loss"},
                         {"mode", "min"},
                         {"num_samples", 20},
                         {"config", {{"lr", {{"loguniform", {1e-3, 1.0}}}}}},
                         {"scheduler", "asha"},
                         {"storage", argc > 1 ? argv[1] : "results"}};
  const auto analysis = tune::Run(experiment);
  const auto best = analysis.ok() ? analysis->FindBest() : analysis.status();
  if (!best.ok()) {
    std::cerr << best.status().message() << '\n';
    return 1;
  }
  std::cout << best->config << " gives a loss of " << best->result["loss"]
            << '\n';
}
