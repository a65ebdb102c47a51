#ifndef TUNE_WORKER_WORKER_H_
#define TUNE_WORKER_WORKER_H_

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>

#include "rpc/head_client.h"
#include "tune/log.h"
#include "worker/attempt_runner.h"
#include "worker/backlog.h"
#include "worker/lease.h"

namespace tune::internal {

// One session, with one head or, if that says so, with several in turn: starts
// an AttemptRunner for each attempt that it is given, routes the head's
// messages to it, and batches what it sends back. The daemon or the
// EmbeddedWorker owns it, and all calls come from the thread of its loop.
// Destroying it kills what is left, and waits until all is gone.
class Worker {
 public:
  // Why Run has returned.
  struct Ending {
    enum class Kind {
      kOver,  // The head is done with this session, or is gone. Begin another.
      kDrained,  // After Drain.
      kRefused,
    };
    Kind kind = Kind::kOver;
    std::string reason;
    double pause_s = 0;  // Before the next session.
  };
  // Where its lines go. `say` is for what the user sees in any case.
  struct Logger {
    std::function<void(LogLevel, const std::string&)> say =
        [](LogLevel, const std::string&) {};
    std::function<void(LogLevel, const std::string&)> write = nullptr;
  };

  // `loop` runs on the thread that calls Run. `hello` names the session.
  Worker(EventLoop& loop, const TrialRuntime& runtime, FileTransport& transport,
         const HeadLocation& head, wire::Hello hello, Logger log);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  Ending Run();
  // Lets trials save and leave, so that the head can move them, and then ends.
  void Drain();
  // Kills trials, gives idle processes a moment to exit, and ends.
  void ShutDown();
  void End(Ending ending);
  bool has_joined() const { return joined_; }
  // What the node ran short of, if it drains for that reason.
  const std::string& shortage() const { return shortage_; }
  // For a manager that signals the trials along with the worker: a trial that
  // fails as a drain begins then counts as lost.
  void CountFailuresAtDrainAsLost() { delays_failures_ = true; }
  // For a node that is only lent. Otherwise, when the time to outlive a head
  // runs out, the session goes on with what its trials have made.
  void EndWhenTimeRunsOut() { ends_at_expiry_ = true; }

 private:
  using Key = std::tuple<int64_t, int64_t, int, int>;

  // Runs `task` on the loop, unless this worker is gone by then.
  void Post(std::function<void()> task);
  // Replaces the link to the head.
  void Connect(wire::Hello hello);
  void OnState(HeadClient::State state, const std::string& reason);
  void OnMessage(wire::Message& message);
  void StartAttempt(const Key& key, wire::Message& message);
  void Send(wire::Message message, bool urgent);
  void LogMessage(const wire::Message& message) const;
  void SendFailureLater(wire::Message message);
  // Ends the session if the head has been silent for too long.
  void WatchHead();
  void AdvanceAttempts();
  // Frees what has ended, sends what is queued, and sees if the session is
  // over.
  void AfterTurn();

  // worker_outliving.cc: a session that outlives its head.
  void BeginLease(double timeout_s, double outlive_s);
  // Freezes, thaws or ends the trials, as the lease says.
  void CheckLease();
  // Halts the trials, and keeps their results and checkpoints for a later head.
  void Expire(const std::string& why);
  // Kills those that cannot leave in good order without a head.
  void EndStuckAttempts();
  void EndExpiry();
  void SetFrozen(bool is_frozen);
  void SetHeadless(bool is_headless);
  // Moves all that may be sent from the backlog to the channel.
  void SendBacklog();
  void UploadSpooled(const wire::Message& saved);
  void GiveUpCheckpoint(const wire::Message& saved, const std::string& error);
  // Offers the session to a head that does not know it.
  void Rejoin();
  void OnAdopted(const wire::Adopted& adopted);

  EventLoop& loop_;
  Logger log_;
  const HeadLocation head_;
  const wire::Hello hello_;
  std::optional<double> timeout_s_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>(true);
  std::optional<Ending> ending_;
  std::optional<HeadClient::State> state_;
  std::string shortage_;
  bool joined_ = false;
  bool draining_ = false;
  bool drained_ = false;
  bool must_flush_ = false;
  bool session_ended_ = false;
  bool delays_failures_ = false;
  double silent_s_ = 0;
  double pause_s_ = 0;  // What EndSession asked for.
  std::map<int64_t, std::shared_ptr<const wire::Experiment>> experiments_;
  ProcessPool pool_;
  AttemptContext context_;
  std::map<Key, std::unique_ptr<AttemptRunner>> attempts_;
  std::list<EventLoop::Subscription> delayed_failures_;
  EventLoop::Subscription flush_timer_;
  EventLoop::Subscription watchdog_;
  std::optional<Lease> lease_;  // Set if the session outlives its head.
  double lease_checked_at_ = 0;
  bool ends_at_expiry_ = false;
  bool is_expired_ = false;  // From Expire until a head has this session again.
  Backlog backlog_;          // Used only with a lease.
  std::optional<Job> upload_;
  std::optional<HeadClient> client_;
};

}  // namespace tune::internal

#endif  // TUNE_WORKER_WORKER_H_
