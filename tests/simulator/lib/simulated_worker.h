#ifndef TUNE_SIMULATOR_LIB_SIMULATED_WORKER_H_
#define TUNE_SIMULATOR_LIB_SIMULATED_WORKER_H_

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <utility>

#include "backend/group_layout.h"
#include "model/rules.h"
#include "simulator/lib/simulated_attempt.h"
#include "simulator/lib/world.h"

namespace tune::internal::sim {

// What the simulated workers know of an experiment.
struct Deployment {
  // `trainable` must outlive this.
  Deployment(const Rules& rules, const Trainable& trainable);

  const Trainable& trainable;
  std::shared_ptr<const wire::Experiment> experiment;
  GroupLayout layout;
};

// One session of a node, with its link to the head: it turns the core's
// commands into wire messages for its attempts, and their messages into events,
// as the head does. Both take time, and keep their order. It checks that the
// node is never overbooked. The Simulation owns it.
class SimulatedWorker {
 public:
  SimulatedWorker(World& world, Bundle capacity,
                  std::function<void(const Event&)> to_head)
      : world_(world),
        capacity_(std::move(capacity)),
        to_head_(std::move(to_head)) {}

  // The command arrives after a while. `deployment` must last until then.
  void Post(Command command, const Deployment& deployment);
  // Its trials end, and nothing more is sent. What was sent may yet arrive.
  void Die() {
    dead_ = true;
    attempts_.clear();
  }

 private:
  void Receive(Command command, const Deployment& deployment);
  void CheckCapacity() const;
  void Send(wire::Message& message, bool is_rank);
  void Transmit(Event event);

  World& world_;
  Bundle capacity_;
  std::function<void(const Event&)> to_head_;
  std::map<AttemptId, std::shared_ptr<SimulatedAttempt>> attempts_;
  std::deque<Event> recently_sent_;
  // When the last message in each direction arrives.
  double last_to_head_ = 0;
  double last_from_head_ = 0;
  bool dead_ = false;
};

}  // namespace tune::internal::sim

#endif  // TUNE_SIMULATOR_LIB_SIMULATED_WORKER_H_
