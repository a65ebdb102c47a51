// What the simulated head and workers share: the time, chance and the disk.
#ifndef TUNE_SIMULATOR_LIB_WORLD_H_
#define TUNE_SIMULATOR_LIB_WORLD_H_

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/random.h"
#include "model/messages.h"

namespace tune::internal::sim {

// An invariant of the head or of a worker does not hold.
class Violation : public Error {
 public:
  using Error::Error;
};

inline void Require(bool holds, const char* invariant) {
  if (!holds) throw Violation(std::string("it should hold that ") + invariant);
}

// Probabilities, but for the times in seconds.
struct Faults {
  double trial_crash = 0;         // In each step, and each save.
  double damaged_checkpoint = 0;  // At each restore.
  double lost_node = 0;           // In each turn of the head; it comes back.
  double head_restart = 0;        // In each turn, before or after the commit.
  double repeated_messages = 0;   // After each message, but a rank's.
  double ignored_sigterm = 0;     // Each time that a trial gets one.
  double latency_s = 0;  // The most that a message or a transfer takes.
  // The rest is for workers that outlive their head, which they do if the first
  // is set.
  double outlive_s = 0;
  double headless_s = 0;   // The most that a restart of the head takes.
  double partition = 0;    // In each second, for each node.
  double partition_s = 0;  // The most that one lasts.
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

// How a node stands with the head, as its attempts feel it.
struct NodeCondition {
  bool reaches_head = true;
  bool is_headless = false;  // It knows that there is no head.
  bool is_frozen = false;
  // The checkpoints that wait on the node, by attempt and index.
  std::map<std::pair<AttemptId, int64_t>, Weights> spool = {};
};

// The fake clock with its queue of events, the seeded source of faults, and the
// head's disk. The Simulation owns it.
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
    events_.emplace(time, std::move(event));
  }
  // How long one message or transfer takes.
  double Latency() { return faults_.latency_s * random_.Unit(); }
  // When a message arrives on a link that keeps its order.
  double Arrival(double& last_on_link) {
    last_on_link = std::max(last_on_link, now_ + Latency());
    return last_on_link;
  }
  // There must be one.
  void RunNextEvent() {
    const auto next = events_.extract(events_.begin());
    now_ = next.key();
    next.mapped()();
  }
  void ForgetEvents() { events_.clear(); }

  // Whether the attempt has a process that is neither frozen nor gone.
  void SetRunning(AttemptId attempt, bool runs) {
    running_.erase(attempt);
    if (!runs) return;
    for (const AttemptId& other : running_) {
      Require(other.experiment != attempt.experiment ||
                  other.trial != attempt.trial ||
                  other.number == attempt.number,
              "a trial never runs twice at once");
    }
    running_.insert(attempt);
  }

  using Disk = std::map<std::pair<ExperimentId, CheckpointId>, Weights>;
  Disk& disk() { return disk_; }
  const Disk& disk() const { return disk_; }
  // Returns whether this is the last of the checkpoint's `count` shards, which
  // puts it on the disk with rank 0's weights.
  bool AddShard(AttemptId attempt, int64_t index, int count,
                const Weights& weights) {
    const int rank = std::exchange(attempt.rank, 0);
    std::map<int, Weights>& shards = shards_[{attempt, index}];
    Require(shards.empty() || shards.begin()->second.digest == weights.digest,
            "a checkpoint's shards are of one step");
    Require(shards.emplace(rank, weights).second, "a rank saves a shard once");
    if (std::ssize(shards) < count) return false;
    disk_[{attempt.experiment, {attempt.trial, index}}] = shards.at(0);
    shards_.erase({attempt, index});
    return true;
  }

 private:
  Faults faults_;
  Random random_;
  double now_ = 0;
  std::multimap<double, std::function<void()>> events_;
  Disk disk_;
  std::set<AttemptId> running_;
  // Of checkpoints that are not yet whole, by rank.
  std::map<std::pair<AttemptId, int64_t>, std::map<int, Weights>> shards_;
};

}  // namespace tune::internal::sim

#endif  // TUNE_SIMULATOR_LIB_WORLD_H_
