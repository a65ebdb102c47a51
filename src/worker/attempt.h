#ifndef TUNE_WORKER_ATTEMPT_H_
#define TUNE_WORKER_ATTEMPT_H_

#include <functional>
#include <memory>
#include <optional>

#include "os/job.h"
#include "worker/file_transport.h"
#include "worker/output_parser.h"
#include "worker/process_pool.h"
#include "worker/rendezvous.h"
#include "worker/request.h"
#include "worker/step_counter.h"

namespace tune::internal {

// What a worker's attempts share.
struct AttemptContext {
  EventLoop& loop;
  const TrialRuntime& runtime;
  ProcessPool& pool;
  FileTransport& transport;
  // A message that is not urgent may wait a moment for others.
  std::function<void(wire::Message, bool urgent)> send;
  std::function<bool()> has_room;
  // Says that a disk of the worker's own is full.
  std::function<void(const std::string&)> on_disk_full;
};

// One attempt on this node, from fetching its files to its Exited message. It
// answers the trial itself wherever the head need not be asked. A rank of a
// group leaves every decision to the head, so that all ranks get the same.
class Attempt {
 public:
  Attempt(AttemptContext& context,
          std::shared_ptr<const wire::Experiment> experiment,
          wire::AttemptKey key, wire::Start start);
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;
  ~Attempt();

  void Begin();
  void OnGo(const wire::Go& go);
  void OnShared(const std::string& key, const std::string& json);
  void OnAnswer(const wire::Answer& answer);
  void OnDurable();
  void SetAskAt(const wire::AskAt& ask_at) {
    *start_.mutable_ask_at() = ask_at;
  }
  // With `save`, a trial that can save gets the grace period to reach a report.
  void Halt(bool save);
  // The trial sees a crash.
  void Kill();
  // Does all that can be done now. Call it when there is room again, and when
  // evicted processes have left.
  void Pump();

  bool is_over() const { return stage_ == Stage::kOver; }

 private:
  enum class Stage {
    kPreparing,
    kAwaitingGroup,
    kAwaitingProcess,
    kTraining,
    kAwaitingAnswer,
    kSaving,   // The trial writes its checkpoint.
    kStoring,  // The worker moves it to the head's disk.
    kAwaitingCommit,
    kHandingBack,
    kOver,
  };
  // The report that the trial waits at.
  struct Step {
    std::optional<int64_t> connection;  // None if it was read from the output.
    wire::Reported::Offer offer = wire::Reported::NOT_NOW;
    Path folder;
    bool leave = false;
    Path staging;
  };

  // attempt.cc: the process, its deadlines and its end.
  void OnPrepared();
  bool is_silent() const {
    return start_.has_rank_info() &&
           key_.rank() >= start_.rank_info().reporters();
  }
  void AcquireProcess();
  void OnOutput(bool is_stderr, std::string_view text);
  void WatchLimits();
  void Decide(wire::Exited::Exit exit, const std::string& error = "");
  void Fail(const std::string& error) { Decide(wire::Exited::FAILED, error); }
  void FailWith(const std::exception_ptr& error);
  void AllowGrace();
  void Expel();
  void OnProcessEnded();
  void Conclude();
  void SayExited();
  void Run(Job::Work work, Job::Done done);
  wire::Message NewMessage() const;

  // attempt_steps.cc: the trial protocol.
  bool TakeInput();
  // The trial's code says how it has ended.
  void Announce(wire::Exited::Exit exit, const std::string& error);
  void OnLine(const TrialSocket::Line& line);
  void OnReport(std::optional<int64_t> connection, ReportRequest report);
  void OnFinish(int64_t connection, FinishRequest finish);
  bool WantsSave(const wire::Reported& result) const;
  void Proceed(bool save, bool leave);
  void Store();
  void EndStep();
  void Reply(std::optional<int64_t> connection, std::string_view answer);

  // attempt_values.cc: what ranks share.
  void OnPut(int64_t connection, const PutRequest& put);
  void OnGet(int64_t connection, const GetRequest& get);
  void RestoreValues();
  // Adds to a checkpoint's folder the value that travels with it.
  std::function<void(const Path&)> ValueSaver() const;

  AttemptContext& context_;
  const std::shared_ptr<const wire::Experiment> experiment_;
  const wire::AttemptKey key_;
  wire::Start start_;
  Stage stage_ = Stage::kPreparing;
  std::optional<Workspace> workspace_;
  Launch launch_;
  StepCounter counter_;
  std::optional<OutputParser> output_parser_;
  OutputTail stderr_tail_;
  std::optional<ReservedPort> port_;
  std::map<std::string, std::string> values_;
  std::multimap<std::string, int64_t> awaited_values_;
  Step step_;
  bool pumping_ = false;
  bool can_save_ = false;
  bool halting_ = false;
  bool expelled_ = false;
  bool awaited_halt_ = false;
  double started_at_ = 0;
  double active_at_ = 0;
  // Once set, the outcome stands whatever the process does.
  std::optional<wire::Exited> verdict_;
  std::unique_ptr<TrialProcess> process_;
  EventLoop::Subscription limits_timer_;
  EventLoop::Subscription grace_timer_;
  std::optional<Job> job_;
};

}  // namespace tune::internal

#endif  // TUNE_WORKER_ATTEMPT_H_
