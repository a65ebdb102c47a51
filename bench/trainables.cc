// Trainables that do no work, so that all the time measured is the tuner's.
#include <tune/trainable.h>
#include <unistd.h>

#include <fstream>
#include <random>
#include <string>

namespace {

// Its checkpoint is `bytes` long. A step takes `step_us`.
class Idle : public tune::Trainable {
 public:
  void Setup(const tune::Config& config) override {
    ResetConfig(config);
    state_.assign(config.value("bytes", 0), 'w');
  }

  bool ResetConfig(const tune::Config& config) override {
    x_ = config.at("x");
    step_us_ = config.value("step_us", 0);
    return true;
  }

  tune::Metrics Step() override {
    if (step_us_ > 0) usleep(step_us_);
    return {{"loss", x_ / static_cast<double>(context().iteration() + 1)}};
  }

  void SaveCheckpoint(const std::filesystem::path& dir) override {
    std::ofstream(dir / "state", std::ios::binary)
        .write(state_.data(), std::ssize(state_));
  }

  void LoadCheckpoint(const std::filesystem::path& dir) override {
    std::ifstream(dir / "state", std::ios::binary)
        .read(state_.data(), std::ssize(state_));
  }

 private:
  double x_ = 0;
  int step_us_ = 0;
  std::string state_;
};
TUNE_REGISTER_TRAINABLE(Idle);

// Its weight is a hash of all the steps that led to it, so history can be
// checked against it.
class Chain : public tune::Trainable {
 public:
  void Setup(const tune::Config& config) override { config_ = config; }

  tune::Metrics Step() override {
    // Shows in which order the trial's attempts made their steps.
    if (config_.contains("trace")) {
      std::ofstream(config_["trace"].get<std::string>() +
                        std::to_string(context().trial_id()),
                    std::ios::app)
          << std::to_string(token_) + '\n';
    }
    usleep(config_.at("step_us"));
    const int64_t before = weight_;
    weight_ = (weight_ * 31 + config_.at("rate").get<int64_t>()) % 1000000007;
    return {{"before", before}, {"weight", weight_}, {"score", weight_ % 1000}};
  }

  void SaveCheckpoint(const std::filesystem::path& dir) override {
    std::ofstream(dir / "weight") << weight_;
  }
  void LoadCheckpoint(const std::filesystem::path& dir) override {
    std::ifstream(dir / "weight") >> weight_;
  }

 private:
  tune::Config config_;
  int64_t weight_ = 1;
  unsigned token_ = std::random_device()();
};
TUNE_REGISTER_TRAINABLE(Chain);

}  // namespace
