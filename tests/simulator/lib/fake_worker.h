#ifndef TUNE_SIMULATOR_LIB_FAKE_WORKER_H_
#define TUNE_SIMULATOR_LIB_FAKE_WORKER_H_

#include <deque>
#include <functional>
#include <map>

#include "model/rules.h"
#include "simulator/lib/world.h"

namespace tune::internal::sim {

// One step of a trial.
struct Step {
  const Config& config;
  TrialId trial;
  int attempt;
  int64_t iteration;  // The one being made, from 1.
  const Reservation& group;
  std::vector<double>& weights;  // Empty at first.

  // For the trainable to set.
  Metrics metrics = Metrics::object();
  double seconds = 1;
  SaveOffer offer = SaveOffer::kOnRequest;
  bool crashes = false;
  bool returns = false;  // Ends the trial in place of a report.

  double Number(const char* key) const { return config.at(key).get<double>(); }
};

using Trainable = std::function<void(Step&)>;

// What a worker knows of an experiment.
struct Job {
  const Rules* rules = nullptr;
  const Trainable* trainable = nullptr;
};

// Keeps a worker's side of model/messages.h, with no processes. Each result
// has a further metric, "digest": that of its weights.
class FakeWorker {
 public:
  FakeWorker(World& world, Bundle capacity,
             std::function<void(const Event&)> to_head)
      : world_(world),
        capacity_(std::move(capacity)),
        to_head_(std::move(to_head)) {}

  // The command arrives after a while.
  void Post(Command command, Job job);
  // Its trials end, and nothing more is sent. What was sent may yet arrive.
  void Die() {
    dead_ = true;
    attempts_.clear();
  }

 private:
  struct Attempt {
    Job job;
    Start start;  // Kept up to date as it runs.
    Weights weights = {};
    double saved_at = 0;
    SaveOffer offer = SaveOffer::kNotNow;
    bool waits = false;
    bool awaits_durable = false;
    bool halting = false;
  };

  void Begin(AttemptId id, const Start& start, Job job);
  void CheckCapacity() const;
  void Train(AttemptId id);
  void Report(AttemptId id, Metrics metrics, double seconds);
  void Proceed(AttemptId id, bool save, bool leave);
  void Exit(AttemptId id, internal::Exit exit, const std::string& error = "");
  // Does nothing if the attempt is over by then.
  void After(double seconds, AttemptId id, std::function<void()> event);
  void Send(Event event);

  World& world_;
  Bundle capacity_;
  std::function<void(const Event&)> to_head_;
  std::map<AttemptId, Attempt> attempts_;
  std::deque<Event> recently_sent_;
  double last_up_ = 0;
  double last_down_ = 0;
  bool dead_ = false;
};

}  // namespace tune::internal::sim

#endif  // TUNE_SIMULATOR_LIB_FAKE_WORKER_H_
