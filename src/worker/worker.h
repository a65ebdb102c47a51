#ifndef TUNE_WORKER_WORKER_H_
#define TUNE_WORKER_WORKER_H_

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>

#include "rpc/head_client.h"
#include "worker/attempt.h"

namespace tune::internal {

// One session with one head: runs the attempts that it is given. Destroying it
// kills what is left, and waits until all is gone.
class Worker {
 public:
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
  using Log = std::function<void(const std::string&)>;

  // `loop` runs on the thread that calls Run. `hello` names the session.
  Worker(EventLoop& loop, const TrialRuntime& runtime, FileTransport& transport,
         const HeadPlace& head, wire::Hello hello, Log log);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  Ending Run();
  // The rest are for the loop's thread. Drain lets trials save, and hands them
  // over.
  void Drain();
  // Kills trials, gives idle processes a moment to exit, and ends.
  void Retire();
  void End(Ending ending);
  bool has_joined() const { return joined_; }
  // For a manager that signals the trials along with the worker: a trial that
  // fails as a drain begins then counts as lost.
  void ExcuseFailuresAtDrain() { excuses_failures_ = true; }

 private:
  using Key = std::tuple<int64_t, int64_t, int, int>;

  // Runs `task` on the loop, unless this worker is gone by then.
  void Post(std::function<void()> task);
  void OnState(HeadClient::State state, const std::string& reason);
  void OnMessage(wire::Message& message);
  void StartAttempt(const Key& key, wire::Message& message);
  void Send(wire::Message message, bool urgent);
  void SendFailureSoon(wire::Message message);
  void WatchHead();
  void PumpAll();
  void Tidy();

  EventLoop& loop_;
  Log log_;
  std::optional<double> timeout_s_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>(true);
  std::optional<Ending> ending_;
  std::optional<HeadClient::State> state_;
  bool joined_ = false;
  bool draining_ = false;
  bool drained_ = false;
  bool must_flush_ = false;
  bool session_ended_ = false;
  bool excuses_failures_ = false;
  double silent_s_ = 0;
  double pause_s_ = 0;  // What the farewell asked for.
  std::map<int64_t, std::shared_ptr<const wire::Experiment>> experiments_;
  ProcessPool pool_;
  AttemptContext context_;
  std::map<Key, std::unique_ptr<Attempt>> attempts_;
  std::list<EventLoop::Subscription> held_failures_;
  EventLoop::Subscription linger_;
  EventLoop::Subscription watchdog_;
  HeadClient client_;
};

}  // namespace tune::internal

#endif  // TUNE_WORKER_WORKER_H_
