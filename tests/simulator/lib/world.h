// What the simulated head and workers share: the time, chance and the disk.
#ifndef TUNE_SIMULATOR_LIB_WORLD_H_
#define TUNE_SIMULATOR_LIB_WORLD_H_

#include <functional>
#include <map>
#include <vector>

#include "base/error.h"
#include "base/random.h"
#include "model/messages.h"

namespace tune::internal::sim {

// The core broke a promise.
class Violation : public Error {
 public:
  using Error::Error;
};

inline void Require(bool holds, const char* promise) {
  if (!holds) throw Violation(std::string("it should hold that ") + promise);
}

// Probabilities, but for `latency_s`.
struct Faults {
  double trial_crash = 0;         // In each step, and each save.
  double damaged_checkpoint = 0;  // At each restore.
  double lost_node = 0;           // In each turn of the head; it comes back.
  double head_restart = 0;        // In each turn, before or after the commit.
  double repeated_messages = 0;   // After each message to the head.
  double latency_s = 0;           // The most that a message takes.
};

// What a trial saves.
struct Weights {
  std::vector<double> values;  // The trainable's own.
  uint64_t digest = 0;         // Of all the steps that led here.
};

inline uint64_t DigestAfter(uint64_t digest, int64_t iteration,
                            const Config& config) {
  return DeriveSeed(DeriveSeed(digest, iteration), std::hash<Config>()(config));
}

class World {
 public:
  World(Faults faults, uint64_t seed) : faults_(faults), random_(seed) {}

  const Faults& faults() const { return faults_; }
  double now() const { return now_; }
  Random& random() { return random_; }
  bool Happens(double probability) {
    return probability > 0 && random_.Unit() < probability;
  }

  // Of events at one time, the earlier call comes first.
  void At(double time, std::function<void()> event) {
    agenda_.emplace(time, std::move(event));
  }
  // When a message arrives on a link that keeps its order.
  double Arrival(double& last_on_link) {
    last_on_link =
        std::max(last_on_link, now_ + faults_.latency_s * random_.Unit());
    return last_on_link;
  }
  // There must be one.
  void RunNextEvent() {
    const auto next = agenda_.extract(agenda_.begin());
    now_ = next.key();
    next.mapped()();
  }
  void ForgetEvents() { agenda_.clear(); }

  using Disk = std::map<std::pair<ExperimentId, CheckpointId>, Weights>;
  Disk& disk() { return disk_; }
  const Disk& disk() const { return disk_; }

 private:
  Faults faults_;
  Random random_;
  double now_ = 0;
  std::multimap<double, std::function<void()>> agenda_;
  Disk disk_;
};

}  // namespace tune::internal::sim

#endif  // TUNE_SIMULATOR_LIB_WORLD_H_
