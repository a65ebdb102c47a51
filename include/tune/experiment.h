// An experiment as a C++ value.
#ifndef TUNE_EXPERIMENT_H_
#define TUNE_EXPERIMENT_H_

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tune/backend.h"
#include "tune/callback.h"
#include "tune/function.h"
#include "tune/scheduler.h"
#include "tune/searcher.h"
#include "tune/stopper.h"

namespace tune {

// Gives a value from a config and a seed, its only source of randomness.
using SampleFunction =
    std::function<nlohmann::json(const Config& config, uint64_t seed)>;

// The record stores the objects below by name, and only a program that supplies
// those names can resume the experiment.
struct Experiment {
  static absl::StatusOr<Experiment> FromFile(const std::filesystem::path& file);

  // The keys of experiment.json. A trainable that is linked into this program
  // is {"trainable": {"name": "Mlp"}}.
  nlohmann::json settings = nlohmann::json::object();
  // What relative paths start from. Default: the working directory.
  std::filesystem::path base_dir;

  // Bytes for Context::Blob, sent once to each node. They must outlive Run.
  std::map<std::string, std::span<const std::byte>> blobs;

  // Further types for `searcher` and `scheduler` in `settings` to name.
  std::map<std::string, SearcherFactory> searchers;
  std::map<std::string, SchedulerFactory> schedulers;
  // For {"$function": NAME} in `settings`. In `config`, it sees all ordinary
  // parameters, and the values of functions whose keys sort before its own.
  std::map<std::string, SampleFunction> functions;
  // For {"$function": NAME} as the `policy` of `resource_changing`.
  std::map<std::string, ResourcePolicy> policies;
  // For `group.backend` to name.
  std::map<std::string, Backend> backends;
  // All of these apply.
  std::map<std::string, StopperFactory> stoppers;
  std::vector<std::shared_ptr<Callback>> callbacks;

  // The file that `settings` came from, if any. The record keeps its place, so
  // that `tunectl debug` finds the values of `env`.
  std::filesystem::path file = {};
  // Paths in `config`, such as "optimizer/momentum", in the order in which
  // `tunectl trials` shows them; others follow. FromFile gives the file's.
  std::vector<std::string> parameter_order = {};

  // What trials run, in place of `trainable` in `settings`.
  std::optional<Function> trainable = std::nullopt;
};

}  // namespace tune

#endif  // TUNE_EXPERIMENT_H_
