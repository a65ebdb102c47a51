#include <tune/space.h>
#include <tune/tune.h>

#include <iostream>

int main(int argc, char** argv) {
  tune::Init(argc, argv);
  tune::Experiment experiment;
  experiment.settings = {{"name", "parabola"},
                         {"metric", "loss"},
                         {"mode", "min"},
                         {"num_samples", 20},
                         {"config", {{"x", tune::Uniform(0, 10)}}}};
  experiment.trainable = [](const tune::Config& config) {
    const double x = config["x"];
    return (x - 3) * (x - 3);
  };

  const auto analysis = tune::Run(experiment);
  const auto best = analysis.ok() ? analysis->FindBest() : analysis.status();
  if (!best.ok()) {
    std::cerr << best.status().message() << '\n';
    return 1;
  }
  std::cout << "best: " << best->config << '\n';
}
