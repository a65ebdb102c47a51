#ifndef TUNE_SIMULATOR_LIB_SIMULATED_WORKER_H_
#define TUNE_SIMULATOR_LIB_SIMULATED_WORKER_H_

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <utility>

#include "backend/group_layout.h"
#include "model/rules.h"
#include "simulator/lib/simulated_attempt.h"
#include "simulator/lib/world.h"
#include "worker/backlog.h"
#include "worker/lease.h"

namespace tune::internal::sim {

// What the simulated workers know of an experiment.
struct Deployment {
  // `trainable` must outlive this.
  Deployment(const Rules& rules, const Trainable& trainable);

  const Trainable& trainable;
  std::shared_ptr<const wire::Experiment> experiment;
  GroupLayout layout;
};

// After so much silence, a head gives up a worker that can outlive it.
inline constexpr double kNodeTimeoutS = 8;

// How a worker that outlives its head gets at whichever head there is.
struct HeadAccess {
  // The number of the head that listens, if one does.
  std::function<std::optional<int>()> head;
  // Resets the head's count of silence. False if it has given the worker up.
  std::function<bool()> touch;
  // Nothing if the head refuses the worker.
  std::function<std::optional<wire::Adopted>(const wire::Rejoin&)> rejoin;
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

  bool is_dead() const { return dead_; }

  // From now on it outlives its head, by the worker's real Lease and Backlog.
  void Outlive(HeadAccess access);
  // Nothing passes between it and the head's machine until then.
  void CutOff(double until);
  bool is_frozen() const { return node_.is_frozen; }

 private:
  void Receive(Command command, const Deployment& deployment);
  void CheckCapacity() const;
  void Send(wire::Message& message, bool is_rank);
  void Transmit(Event event);

  // outliving_worker.cc
  void Tick();
  void Dial();
  void OnAdopted(const wire::Adopted& adopted);
  void FollowLease();
  void SendBacklog();
  // Calls `deliver` once it has reached the head, unless that is gone by then.
  void ToHead(std::function<void()> deliver);
  // Whether what the head of this number has sent still arrives.
  bool ArrivesFrom(int head);

  World& world_;
  Bundle capacity_;
  std::function<void(const Event&)> to_head_;
  NodeCondition node_;
  std::map<AttemptId, std::shared_ptr<SimulatedAttempt>> attempts_;
  std::deque<Event> recently_sent_;
  // When the last message in each direction arrives.
  double last_to_head_ = 0;
  double last_from_head_ = 0;
  bool dead_ = false;

  HeadAccess access_;
  std::optional<Lease> lease_;
  Backlog backlog_;
  int head_ = -1;  // The one that its channel is with, if any.
  bool link_is_broken_ = false;
  double cut_until_ = 0;
  std::optional<wire::Rejoin> rejoin_;  // On its way.
  std::deque<wire::Message> unacknowledged_;
  int committed_ = 0;  // Of those.
};

}  // namespace tune::internal::sim

#endif  // TUNE_SIMULATOR_LIB_SIMULATED_WORKER_H_
