#ifndef TUNE_SIMULATOR_LIB_SIMULATED_ATTEMPT_H_
#define TUNE_SIMULATOR_LIB_SIMULATED_ATTEMPT_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "simulator/lib/trainable.h"
#include "simulator/lib/world.h"
#include "worker/attempt.h"

namespace tune::internal::sim {

// Stands where the AttemptRunner does: it runs the worker's real Attempt, and
// plays the trial's process and the disk for it. The process is a command that
// calls the Trainable for each step, and adds a metric "digest", that of its
// weights. A SimulatedWorker owns it through a shared_ptr, and ends it by
// dropping that.
class SimulatedAttempt : public std::enable_shared_from_this<SimulatedAttempt> {
 public:
  // `message` is `start` as the head sends it. `trainable` and `node` must
  // outlive this. `send` gets the messages for the head, the last of which is
  // Exited. Nothing happens before the first Advance.
  SimulatedAttempt(World& world, NodeCondition& node,
                   const Trainable& trainable,
                   std::shared_ptr<const wire::Experiment> experiment,
                   AttemptId id, Start start, wire::Message message,
                   std::function<void(wire::Message&)> send);
  SimulatedAttempt(const SimulatedAttempt&) = delete;
  SimulatedAttempt& operator=(const SimulatedAttempt&) = delete;
  ~SimulatedAttempt() { world_.SetRunning(id_, false); }

  // Carries out the attempt's commands, and passes it the process's input.
  void Advance();
  void OnMessage(const wire::Message& message);
  // Call when the node's condition has changed.
  void FollowNode();

  const Grant& grant() const { return start_.grant; }

 private:
  // Does nothing if this is gone by then.
  void At(double time, std::function<void()> event);
  void SetTimer();
  bool PassInput();
  void CarryOut(AttemptCommand& command);

  // The disk.
  void Prepare();
  void Store(const StoreCheckpoint& store);
  // Calls `work` after so long and some latency, unless a cancel prevents that.
  void Transfer(double seconds, std::function<void()> work);

  // The process.
  void OnReply(const std::string& line);
  void Train();
  void Save();
  // Calls `then` after so long, unless the process has ended or crashes first.
  void Work(double seconds, std::function<void()> then);
  void EndProcess(ProcessExit exit);

  World& world_;
  NodeCondition& node_;
  const Trainable& trainable_;
  const AttemptId id_;
  const Start start_;
  const std::function<void(wire::Message&)> send_;
  Attempt attempt_;
  double timer_at_ = kNoDeadline;
  bool cancelled_ = false;

  // What the head's next messages are checked against.
  wire::Reported::Offer offer_ = wire::Reported::NOT_NOW;
  bool awaits_answer_ = false;
  int unconfirmed_saves_ = 0;

  bool process_started_ = false;
  bool process_ended_ = false;
  std::optional<Request> unread_;
  Weights weights_;
  int64_t iteration_;
};

}  // namespace tune::internal::sim

#endif  // TUNE_SIMULATOR_LIB_SIMULATED_ATTEMPT_H_
