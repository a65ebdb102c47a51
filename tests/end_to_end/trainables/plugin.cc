// Trainables for the end-to-end tests.
#include <tune/trainable.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <iostream>

namespace {

// Adds `rate` to a sum at each step. `fault` says how step `fault_at` goes
// wrong.
class Counter : public tune::Trainable {
 public:
  void Setup(const tune::Config& config) override { config_ = config; }

  bool ResetConfig(const tune::Config& config) override {
    config_ = config;
    sum_ = 0;
    ++resets_;
    return true;
  }

  tune::Metrics Step() override {
    const int64_t step = context().iteration() + 1;
    if (step == config_.value("fault_at", -1))
      Misbehave(config_.value("fault", ""));
    if (config_.value("talk", false))
      std::cout << "trial " << context().trial_id() << '\n';
    usleep(config_.value("step_us", 0));
    sum_ += config_.value("rate", 1.0);
    return {{"sum", sum_},
            {"step", step},
            {"resets", resets_},
            {"seed", context().seed()},
            {"resources", context().resources()},
            {"bundles", context().bundles()},
            {"done", step == config_.value("steps", -1)}};
  }

  void SaveCheckpoint(const std::filesystem::path& dir) override {
    std::ofstream(dir / "sum") << tune::Metrics(sum_);
  }
  void LoadCheckpoint(const std::filesystem::path& dir) override {
    std::ifstream(dir / "sum") >> sum_;
  }

 private:
  static void* Nowhere() { return std::getenv("no such variable"); }

  // NOLINTNEXTLINE(misc-no-recursion)
  [[gnu::noinline]] static void Recurse(volatile char* outer) {
    volatile char frame = 0;
    if (Nowhere() == nullptr) Recurse(&frame);
    if (outer != nullptr) *outer = frame;
  }

  static void Misbehave(const std::string& fault) {
    if (fault.empty()) return;
    std::cerr << "last words\n";
    if (fault == "throw") throw std::runtime_error("the loss exploded");
    if (fault == "abort") std::abort();
    if (fault == "exit") std::exit(0);
    if (fault == "null") *static_cast<volatile int*>(Nowhere()) = 1;
    if (fault == "overflow") Recurse(nullptr);
    std::signal(SIGSEGV, SIG_DFL);
    std::raise(SIGSEGV);
  }

  tune::Config config_;
  double sum_ = 0;
  int resets_ = 0;
};
TUNE_REGISTER_TRAINABLE(Counter);

class Forgetful : public tune::Trainable {
 public:
  tune::Metrics Step() override { return {{"sum", 1}}; }
};
TUNE_REGISTER_TRAINABLE(Forgetful);

double Square(const tune::Config& config, tune::Context& /*context*/) {
  return config["x"].get<double>() * config["x"].get<double>();
}
TUNE_REGISTER_FUNCTION(Square);

// Offers to save, but neither loads nor says `done`.
void Careless(const tune::Config& /*config*/, tune::Context& context) {
  for (int step = 0; step < 4; ++step)
    context.Report({{"loss", 1}}, [](const std::filesystem::path& /*dir*/) {});
}
TUNE_REGISTER_FUNCTION(Careless);

// Goes on reporting whatever it is told.
void Stubborn(const tune::Config& /*config*/, tune::Context& context) {
  while (true) {
    try {
      context.Report({{"sum", 1}});
    } catch (...) {
      usleep(1000);
    }
  }
}
TUNE_REGISTER_FUNCTION(Stubborn);

void Rollouts(const tune::Config& /*config*/, tune::Context& context) {
  context.Report({{"bundles", context.bundles()}});
}
TUNE_REGISTER_FUNCTION(Rollouts);

nlohmann::json RolloutRequest(const tune::Config& config) {
  nlohmann::json bundles = nlohmann::json::array({{{"cpu", 1}}});
  for (int i = 0; i < config.at("workers"); ++i)
    bundles.push_back({{"cpu", 0.5}});
  return {{"bundles", bundles}};
}
TUNE_REGISTER_RESOURCES(Rollouts, RolloutRequest);

void Shards(const tune::Config& config, tune::Context& context) {
  for (int epoch = 0; epoch < 2; ++epoch) {
    context.Report({{"indices", context.Shard(config["count"].get<int64_t>(),
                                              config["batch"], epoch)},
                    {"lines", context.Shard("data", config["batch"], epoch)}});
  }
}
TUNE_REGISTER_FUNCTION(Shards);

// Reports what it finds in the file or the blob `data`.
tune::Metrics ReadData(const tune::Config& /*config*/, tune::Context& context) {
  std::string text;
  std::getline(std::ifstream(context.File("data")), text);
  return {{"text", text}};
}
TUNE_REGISTER_FUNCTION(ReadData);

}  // namespace
