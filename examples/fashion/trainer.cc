// Trains the data-parallel perceptron once, without tuning.
// Usage: fashion_trainer [CHANGES], where CHANGES to the settings are JSON.
#include <tune/trainer.h>

#include <iostream>

absl::Status Train(const nlohmann::json& changes) {
  tune::Experiment experiment;
  experiment.settings = {
      {"name", "fashion_trainer"},
      {"seed", 7},
      {"trainable", {{"plugin", PLUGIN_PATH}}},
      {"files", {{"data", "/usr/share/datasets/fashion-mnist"}}},
      {"scaling", {{"num_workers", 2}}},
      {"stop", {{"training_iteration", 5}}},
      {"checkpoint", {{"every", 1}, {"score", "val_loss"}, {"order", "min"}}}};
  experiment.settings.merge_patch(changes);
  tune::Trainer trainer(experiment, {.resources = {{"cpu", 2}}, .quiet = true});
  absl::Status status = trainer.Start();
  if (!status.ok()) return status;

  status = trainer.Begin(
      "DataParallelMlp",
      {{"hidden", 64}, {"batch_size", 128}, {"lr", 0.03}, {"momentum", 0.9}});
  if (!status.ok()) return status;
  while (const auto ranks = trainer.Next())
    std::cout << "accuracy " << ranks->front()["val_accuracy"] << std::endl;
  status = trainer.Finish().status();
  if (!status.ok()) return status;

  const auto best = trainer.BestCheckpoint();
  if (!best.ok()) return best.status();
  std::cout << "the best model is in " << best->string() << '\n';
  return trainer.Shutdown();
}

int main(int argc, char** argv) {
  const absl::Status status =
      Train(nlohmann::json::parse(argc > 1 ? argv[1] : "{}"));
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
