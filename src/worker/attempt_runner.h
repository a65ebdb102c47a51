#ifndef TUNE_WORKER_ATTEMPT_RUNNER_H_
#define TUNE_WORKER_ATTEMPT_RUNNER_H_

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "os/awake_clock.h"
#include "os/clock.h"
#include "os/job.h"
#include "worker/attempt.h"
#include "worker/checkpoint_spool.h"
#include "worker/disk_watch.h"
#include "worker/file_transport.h"
#include "worker/metrics_file.h"
#include "worker/process_pool.h"
#include "worker/rendezvous.h"
#include "worker/usage_meter.h"

namespace tune::internal {

// What a worker lends to all its attempts.
struct AttemptContext {
  EventLoop& loop;
  const TrialRuntime& runtime;
  ProcessPool& pool;
  FileTransport& transport;
  // A message that is not urgent may wait a moment for others.
  std::function<void(wire::Message, bool urgent)> send;
  std::function<bool()> has_room;
  // Says what a node other than the head's has run short of.
  std::function<void(const std::string&)> on_shortage;
  // Time limits do not run while the worker is suspended.
  AwakeClock clock = AwakeClock();
  DiskWatch disks = DiskWatch();
  MemoryWatch memory = MemoryWatch(!runtime.gpus().empty());
  GpuClaims gpus = GpuClaims(runtime.gpus());
  bool has_warned_of_descriptors = false;
  // For a worker that outlives its head.
  CheckpointSpool spool = CheckpointSpool();
  bool is_headless = false;
  bool is_frozen = false;  // No trial may run, or start.
};

// Connects an Attempt to a real process, socket, disk and clock: it passes in
// their events, and carries out the commands. It decides nothing. The Worker
// owns it and calls it on its loop's thread; slow work on files runs on a
// thread of its own, one job at a time.
class AttemptRunner {
 public:
  // Nothing happens before the first Advance.
  AttemptRunner(AttemptContext& context,
                std::shared_ptr<const wire::Experiment> experiment,
                wire::AttemptKey key, wire::Start start);
  AttemptRunner(const AttemptRunner&) = delete;
  AttemptRunner& operator=(const AttemptRunner&) = delete;
  // Kills the process, and waits for it and for the job.
  ~AttemptRunner();

  void OnMessage(const wire::Message& message);
  void Halt(bool save);
  // Sends SIGKILL without telling the attempt, which takes it for a crash.
  void Kill();
  // Call once the context says so.
  void SetFrozen(bool is_frozen);
  // Does all that can be done now. Call it when there is room for messages
  // again, and when evicted processes have left.
  void Advance();

  bool has_process() const { return process_ != nullptr; }
  bool is_rank() const { return attempt_.start().has_rank_info(); }
  bool is_over() const { return attempt_.phase() == Attempt::Phase::kOver; }

 private:
  // The attempt, brought up to date with the clock and the room for messages.
  Attempt& Now();
  // Each of these returns whether it has passed in an event.
  bool TryToAcquireProcess();
  bool PassInput();
  void SetTimer();
  UsageMeter::Handlers MeterHandlers();
  // How the process has ended. Call it once.
  ProcessExit ExplainExit();
  // Names a new staging folder, and removes the last if it was never stored.
  void RenewStaging();
  // Runs `work` on a thread, and then `done` and Advance on the loop.
  void StartJob(Job::Work work, Job::Done done);
  void FinishPreparing(const std::exception_ptr& error);
  // What the node lacked, if that explains why the trial has failed.
  std::optional<std::string> FindShortage();
  void FinishCleaningUp(const std::exception_ptr& error);

  void CarryOut(SendToHead& send);
  void CarryOut(const ReplyToTrial& reply);
  void CarryOut(PrepareFiles prepare);
  void CarryOut(const AcquireProcess& acquire);
  void CarryOut(SignalProcess signal);
  void CarryOut(MakeStagingFolder make);
  void CarryOut(const StoreCheckpoint& store);
  void CarryOut(CancelTransfer cancel);
  void CarryOut(ReleaseProcess release);
  void CarryOut(CleanUp clean_up);
  void CarryOut(const DrainWorker& drain);

  AttemptContext& context_;
  Attempt attempt_;
  bool advancing_ = false;  // Commands can cause events, and so more calls.
  const double began_ = SteadyTime();
  std::optional<Workspace> workspace_;
  std::string params_;   // The text of params.json, once it is written.
  int start_error_ = 0;  // As KeptProcess gives it.
  std::optional<ReservedPort> port_;
  Launch launch_;
  Path staging_;  // Empty unless the trial has been given a folder to save in.
  GpuClaims::Lease gpus_;
  std::unique_ptr<TrialProcess> process_;
  UsageMeter meter_{context_.loop, context_.memory, MeterHandlers()};
  std::optional<MetricsFileWatch> metrics_file_;
  EventLoop::Subscription timer_;
  double timer_at_ = kNoDeadline;
  std::optional<Job> job_;
};

}  // namespace tune::internal

#endif  // TUNE_WORKER_ATTEMPT_RUNNER_H_
