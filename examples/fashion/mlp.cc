// A Trainable in a plugin: each step is one epoch on Fashion-MNIST.
#include <tune/trainable.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <random>

#include "perceptron.h"

class Mlp : public tune::Trainable {
 public:
  void Setup(const tune::Config& config) override {
    data_.emplace(context().File("data"));
    ResetConfig(config);
  }

  // Keeps the data set, which takes a while to unpack.
  bool ResetConfig(const tune::Config& config) override {
    config_ = config;
    model_.emplace(config.at("hidden"), context().seed());
    return true;
  }

  tune::Metrics Step() override {
    std::vector<int> order(fashion::kTrainingImages);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(),
                 std::mt19937(context().seed() + context().iteration()));
    const size_t batch_size = config_.at("batch_size");
    for (std::span<const int> rest = order; rest.size() >= batch_size;
         rest = rest.subspan(batch_size)) {
      model_->ComputeGradient(data_->Gather(rest.first(batch_size)));
      model_->Update(config_.at("lr"), config_.at("momentum"));
    }
    const auto [loss, accuracy] = model_->Validate(*data_);
    return {{"val_loss", loss}, {"val_accuracy", accuracy}};
  }

  void SaveCheckpoint(const std::filesystem::path& dir) override {
    model_->Save(dir / "model");
  }
  void LoadCheckpoint(const std::filesystem::path& dir) override {
    model_->Load(dir / "model");
  }

 private:
  tune::Config config_;
  std::optional<fashion::DataSet> data_;
  std::optional<fashion::Perceptron> model_;
};
TUNE_REGISTER_TRAINABLE(Mlp);
