// The trial side: all that training code needs. Link `tune::trainable`.
//
// Training code runs in a process of its own and fails by throwing.
#ifndef TUNE_TRAINABLE_H_
#define TUNE_TRAINABLE_H_

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "tune/types.h"
#include "tune/version.h"

namespace tune {
namespace internal {
class Session;
}  // namespace internal

// A trial's link to the tuner. Use it from one thread at a time.
class Context {
 public:
  // Writes the state of training into an empty folder.
  using SaveFunction = std::function<void(const std::filesystem::path&)>;

  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  // Reports one step; {"done": true} ends the trial. Calls `save` only when a
  // checkpoint is wanted. When the trial must stop or pause, unwinds the caller
  // with an exception that is no std::exception: let it pass. Say `done` at the
  // last step, as `save` cannot be called once the function has returned.
  void Report(const Metrics& metrics, const SaveFunction& save = nullptr);

  // As above, for a checkpoint that is written already. The folder is copied
  // before the call returns.
  void Report(const Metrics& metrics, const std::filesystem::path& checkpoint);

  // The checkpoint to start from, if any. Read it; do not write to it.
  const std::optional<std::filesystem::path>& checkpoint() const {
    asked_for_start_ = true;
    return checkpoint_;
  }
  // Steps done so far, counting those in checkpoint().
  int64_t iteration() const {
    asked_for_start_ = true;
    return iteration_;
  }

  TrialId trial_id() const;
  // Below 2^31, and the same for every attempt of this trial.
  uint32_t seed() const;
  // Which run of its config this trial is, from 0: see the setting `repeats`.
  int repeat() const;
  std::filesystem::path trial_dir() const;
  // What this process was granted, such as {"cpu": 2, "gpu": 0.5}.
  const nlohmann::json& resources() const;
  // All that is reserved for the trial: a list of such objects.
  const nlohmann::json& bundles() const;
  // What is free in the whole cluster at this moment, with a 0 for what is used
  // up. It asks the head, so the call takes a round trip.
  nlohmann::json AvailableResources() const;
  // The path of an entry of the experiment's `files`. Throws if there is none.
  std::filesystem::path File(const std::string& name) const;
  // One of the experiment's blobs or files, mapped read-only: a node's trials
  // share one copy in memory. Valid until the process ends.
  std::span<const std::byte> Blob(const std::string& name) const;
  int rank() const;
  int local_rank() const;
  int world_size() const;

  // This rank's batches of the indices from 0 to `count`, shuffled anew for
  // each epoch. The ranks' shards are disjoint and complete, and have equally
  // many batches, which for that may differ from `batch_size`. None is empty.
  std::vector<std::vector<int64_t>> Shard(int64_t count, int64_t batch_size,
                                          int64_t epoch) const;
  // The same for the lines, other than empty ones, of a file or a blob.
  std::vector<std::vector<std::string_view>> Shard(const std::string& name,
                                                   int64_t batch_size,
                                                   int64_t epoch) const;
  // What `fit` returns, up to 1 MiB. It runs once, on rank 0; the value goes to
  // all ranks and into every checkpoint, and a restored trial gets it from
  // there.
  nlohmann::json Preprocessor(const std::function<nlohmann::json()>& fit);

 private:
  friend class internal::Session;
  explicit Context(internal::Session& session) : session_(session) {}

  internal::Session& session_;
  std::optional<std::filesystem::path> checkpoint_;
  int64_t iteration_ = 0;
  mutable bool asked_for_start_ = false;  // By checkpoint() or iteration().
};

// Training as an object that the tuner steps.
class Trainable {
 public:
  virtual ~Trainable() = default;

  virtual void Setup(const Config& /*config*/) {}

  // Trains for one step. {"done": true} ends the trial.
  virtual Metrics Step() = 0;

  // Override both or neither. LoadCheckpoint follows Setup or ResetConfig.
  virtual void SaveCheckpoint(const std::filesystem::path& dir);
  virtual void LoadCheckpoint(const std::filesystem::path& dir);

  // Under `reuse_processes`: makes this object ready for another trial, as
  // Setup would. If it returns false, a new object is made.
  virtual bool ResetConfig(const Config& /*config*/) { return false; }

 protected:
  // Valid from Setup on.
  Context& context() const { return *context_; }

 private:
  friend class internal::Session;
  Context* context_ = nullptr;
};

// Serves the macros below; not for direct use.
namespace internal {

using TrainableFactory = std::function<std::unique_ptr<Trainable>()>;
using TrainFunction = std::function<Metrics(const Config&, Context&)>;

bool Register(const char* name, TrainableFactory make, bool can_save);
bool Register(const char* name, TrainFunction train);
using ResourceFunction = std::function<nlohmann::json(const Config&)>;
bool RegisterResources(const char* name, ResourceFunction resources);

// Holds unless T declares SaveCheckpoint itself, with any access.
template <typename T>
concept InheritsDefaultSave =
    std::is_same_v<decltype(&T::SaveCheckpoint),
                   decltype(&Trainable::SaveCheckpoint)>;

template <typename T>
bool RegisterClass(const char* name) {
  return Register(
      name, [] { return std::make_unique<T>(); }, !InheritsDefaultSave<T>);
}

template <typename F>
bool RegisterFunction(const char* name, F function) {
  return Register(name, [function](const Config& config, Context& context) {
    if constexpr (std::is_void_v<decltype(function(config, context))>) {
      function(config, context);
      return Metrics();
    } else {
      return static_cast<Metrics>(function(config, context));
    }
  });
}

}  // namespace internal
}  // namespace tune

#define TUNE_INTERNAL_PASTE(a, b) a##b
#define TUNE_INTERNAL_UNIQUE(n) TUNE_INTERNAL_PASTE(kTuneRegistered, n)

// Offers a default-constructible subclass of Trainable under its own name.
#define TUNE_REGISTER_TRAINABLE(type)                                    \
  [[maybe_unused]] static const bool TUNE_INTERNAL_UNIQUE(__COUNTER__) = \
      ::tune::internal::RegisterClass<type>(#type)

// Offers `function(const Config&, Context&)` under its own name. It may return
// a number or an object, which becomes the trial's last result.
#define TUNE_REGISTER_FUNCTION(function)                                 \
  [[maybe_unused]] static const bool TUNE_INTERNAL_UNIQUE(__COUNTER__) = \
      ::tune::internal::RegisterFunction(#function, function)

// Lets a registered trainable compute its request: `function(const Config&)`
// returns what the experiment's `resources` would otherwise hold.
#define TUNE_REGISTER_RESOURCES(trainable, function)                     \
  [[maybe_unused]] static const bool TUNE_INTERNAL_UNIQUE(__COUNTER__) = \
      ::tune::internal::RegisterResources(#trainable, function)

#endif  // TUNE_TRAINABLE_H_
