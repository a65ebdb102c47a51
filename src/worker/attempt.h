#ifndef TUNE_WORKER_ATTEMPT_H_
#define TUNE_WORKER_ATTEMPT_H_

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/kept_process.h"
#include "worker/attempt_io.h"
#include "worker/output_parser.h"
#include "worker/request.h"
#include "worker/step_counter.h"
#include "worker/stopwatch.h"

namespace tune::internal {

// A worker's decisions about one attempt, or one rank of it, from fetching its
// files to its Exited message. It answers the trial itself wherever the head
// need not be asked. A rank leaves every decision to the head, so that all
// ranks get the same.
//
// It is a state machine that does no I/O and reads no clock. Its owner, an
// AttemptRunner or the simulator, sets the time, passes in an event, carries
// out the commands, and calls OnDeadline when deadline() has come. Its state
// has two parts: what it waits for (Phase), and how far it has gone in ending
// the process (Shutdown). Not thread-safe.
class Attempt {
 public:
  enum class Phase {
    kPreparing,        // Waits for its files.
    kAwaitingGroup,    // A rank waits until all ranks have theirs.
    kAwaitingProcess,  // Waits for a new process, or an idle one.
    // From here to kAwaitingHalt it has a process. A report leads from
    // kTraining through those of the next four that it needs, and back.
    kTraining,
    kAwaitingAnswer,  // The head decides what follows the report.
    kSaving,          // The trial writes its checkpoint.
    kStoring,         // The worker moves that to the head's disk.
    kAwaitingCommit,  // The head records it.
    kAwaitingHalt,    // Somebody else's SIGTERM has killed the process.
    kStoringFinal,    // What the trial saved as it ended goes to the head.
    kCleaningUp,      // The trial's folder goes to the head.
    kOver,            // Exited is sent.
  };

  // The first command is PrepareFiles.
  Attempt(std::shared_ptr<const wire::Experiment> experiment,
          wire::AttemptKey key, wire::Start start, bool shares_heads_disk);

  // The time of the events that follow. Deadlines are on the clock of `now`,
  // and results are stamped with `wall_time`. No deadline passes by this call,
  // so that input which has waited can be taken first.
  void SetTime(double now, double wall_time);
  // Whether the buffer of messages to the head has room. Without it, the trial
  // is held back, and that time does not count as a stall.
  void SetRoom(bool has_room);
  // While it is known that there is no head, a single process trains on from a
  // checkpoint that is not yet in the record.
  void SetHeadless(bool is_headless);

  // kNoDeadline if there is none. Any event may change it.
  double deadline() const;
  // Acts on the deadlines that have passed, if any have.
  void OnDeadline();

  // Any message that the head addresses to a running attempt.
  void OnMessage(const wire::Message& message);
  // Ends the attempt. With `save`, a trial that can save first gets the grace
  // period to reach a report and save there, or if `patient`, all the time
  // that it needs.
  void Halt(bool save, bool patient = false);

  // The outcomes of commands; attempt_io.h says which follows which.
  void OnPrepared(Prepared prepared);
  // `description` is the protocol's `trial` message. A reused process waits for
  // it on `idle_on`.
  void OnProcessAcquired(std::string description,
                         std::optional<ConnectionId> idle_on);
  void OnStagingFolder(const Path& folder);
  // `digest` is empty for a shard that did not complete its checkpoint.
  void OnStored(const std::string& digest, int64_t bytes);
  void OnFailure(const CommandFailure& failure);
  void OnCleanedUp();

  // What the process does, whenever it does it.
  void OnProcessStarted(int pid);
  void OnOutput(bool is_stderr, std::string_view text);
  // New rows of its `metrics_file`, or else why that is of no use.
  void OnFileRows(const std::vector<Json>& rows, const std::string& error);
  void OnProcessEnded(ProcessExit exit);
  // It is killed at once, as it may grow further with every moment.
  void OnOverMemoryLimit(const std::string& error);
  // While this is false, the owner should stop reading the process's output.
  bool wants_output() const;

  // The trial's input is passed in only while this is true, one piece at a time
  // and in this order of preference.
  bool wants_input() const;
  // Reports the next result that was read from the program, if there is one.
  bool TakePrintedResult();
  void OnLine(ConnectionId connection, const std::string& line);
  // As OnLine, for a line that is already parsed.
  void OnRequest(ConnectionId connection, Request request);
  // The process has ended, and all its input has been passed in.
  void OnInputEnded();

  // The commands, in the order in which to carry them out.
  std::optional<AttemptCommand> TakeCommand();

  Phase phase() const { return phase_; }
  // Why it failed, with the end of the trial's standard error.
  std::string error() const { return stderr_tail_.After(outcome_.error()); }
  const wire::AttemptKey& key() const { return key_; }
  const wire::Experiment& experiment() const { return *experiment_; }
  // As the head sent it. Like the two above, it never changes.
  const wire::Start& start() const { return start_; }

 private:
  // It only moves down this list. At `shutdown_deadline_`, the process gets
  // SIGTERM, or SIGKILL if it has had that.
  enum class Shutdown {
    kNone,
    kHalting,      // The trial is to save at its next chance, and then leave.
    kLeaving,      // `outcome_` is settled, whatever the process does now.
    kTerminating,  // The process has had SIGTERM.
  };

  // The report that the trial waits at.
  struct Step {
    std::optional<ConnectionId> connection;  // None for a printed result.
    wire::Reported::Offer offer = wire::Reported::NOT_NOW;
    Path handed_over;
    bool leave = false;  // Once the step is over.
    // Set once it has a checkpoint, or one is under way.
    std::optional<wire::Checkpoint::Occasion> save = {};
  };

  // A checkpoint of the last step, which a trial writes as its code ends. A
  // script does not know its exit status by then, and one that fails may be in
  // the middle of a step. So this is stored only once the attempt has
  // completed.
  struct FinalSave {
    wire::Position position;
    bool is_written = false;
    // A returned value without the metric, which must follow the checkpoint.
    std::optional<wire::Message> held_result = {};
  };

  // One run of a program that takes {tune.budget}.
  struct BudgetRun {
    int64_t budget = 0;
    bool is_repeat = false;        // The last result had this budget too.
    Json values = Json::object();  // The latest of each metric.
    int64_t reports = 0;
    bool is_reported = false;
  };

  bool is_rank() const { return start_.has_rank_info(); }
  // A rank whose reports are dropped, as only rank 0 reports.
  bool is_silent() const {
    return is_rank() && key_.rank() >= start_.rank_info().reporters();
  }
  bool has_process() const {
    return phase_ >= Phase::kTraining && phase_ <= Phase::kAwaitingHalt;
  }
  bool is_halting() const { return shutdown_ == Shutdown::kHalting; }
  bool has_outcome() const { return shutdown_ >= Shutdown::kLeaving; }
  bool takes_reports() const {
    return phase_ == Phase::kTraining && !has_outcome();
  }

  // attempt.cc: the start, the deadlines and the end.
  // Follows every event: ends a wait that has lost its purpose, and starts or
  // stops the stopwatches.
  void Advance();
  void BeginProcess(const wire::Go& go = {});
  double timeout_deadline() const;
  double stall_deadline() const;
  // The first outcome stands.
  void SetOutcome(wire::Exited::Exit exit, const std::string& error = "");
  void Fail(const std::string& error);
  void StartGracePeriod();
  // For a halted trial to reach a report, or to save.
  void AllowTimeToSave();
  void Terminate();
  void FailForProcessExit();
  void FailForUnreadableResults(const std::string& error);
  void BeginCleanUp(std::optional<ConnectionId> idle_on = std::nullopt);
  wire::Message NewMessage() const;
  void Send(wire::Message message, bool urgent);
  void Warn(wire::TrialWarning::Kind kind, const std::string& error = "");

  // attempt_steps.cc: the trial protocol.
  void Reply(std::optional<ConnectionId> connection, std::string line);
  void OnProtocolError(ConnectionId connection, const std::string& error);
  void OnReport(std::optional<ConnectionId> connection, ReportRequest report);
  // Whether the rules call for a checkpoint here, without the head's asking.
  bool SaveIsDue(bool is_last) const;
  bool AutomaticSaveIsDue() const;
  void SaveOrEndStep(bool save, bool leave, bool automatic = false);
  void OnSavedRequest(ConnectionId connection, const SavedRequest& saved);
  // The command that stores the staging folder, or else `handed_over`.
  StoreCheckpoint NextStore(const Path& handed_over) const;
  void SendSaved(const wire::Position& position,
                 wire::Checkpoint::Occasion occasion, const std::string& digest,
                 int64_t bytes);
  void BeginStore();
  // Tells the trial to go on, or to stop.
  void EndStep();
  // The trial's code has returned or thrown.
  void OnTrainableEnded(wire::Exited::Exit exit, const std::string& error);
  void OnFinish(ConnectionId connection, const FinishRequest& finish);
  void OnPut(ConnectionId connection, const PutRequest& put);
  void OnGet(ConnectionId connection, const GetRequest& get);
  void SetSharedValue(const std::string& key, const std::string& json);
  void AskForResources(ConnectionId connection);
  void OnAvailableResources(const std::string& json);

  // attempt_final_save.cc: the checkpoint of a trial whose code simply ends.
  // Whether the rules call for one, should the trial end after this step.
  bool SavesAtEnd() const;
  void OnEnding(ConnectionId connection, const EndingRequest& ending);
  void OnFinalSaveWritten(ConnectionId connection, const SavedRequest& saved);
  // Sends the result that a returned value has made, or holds it back.
  void ReportReturnedValue(wire::Message result);
  // Once the process is released. Warns if a completed trial has no checkpoint.
  void StoreFinalSave();
  // Goes on to clean up, whether or not the checkpoint was stored.
  void EndFinalSave();

  // attempt_budget.cc: a program that is run again with more to train further.
  // The budget of the next process, if it takes one.
  std::optional<int64_t> BeginRun();
  void AddToRun(std::optional<ConnectionId> connection, const Json& metrics);
  // The process has ended well. Reports the run; or if the head has let the
  // trial go on from that, starts the next.
  void EndRun();

  const std::shared_ptr<const wire::Experiment> experiment_;
  const wire::AttemptKey key_;
  const wire::Start start_;
  const bool shares_heads_disk_;
  std::deque<AttemptCommand> commands_;

  Phase phase_ = Phase::kPreparing;
  Shutdown shutdown_ = Shutdown::kNone;
  Step step_;
  std::optional<FinalSave> final_save_;
  std::optional<BudgetRun> run_;
  bool is_patient_ = false;  // Its halt has no deadline.
  wire::Exited outcome_;

  double now_ = 0;
  double wall_time_ = 0;
  Stopwatch run_time_;    // Against trial_timeout_s.
  Stopwatch stall_time_;  // Against stall_timeout_s.
  double shutdown_deadline_ = kNoDeadline;

  // What is known of the head and the trial.
  bool has_room_ = true;
  bool is_headless_ = false;
  wire::AskAt ask_at_;
  int64_t next_checkpoint_;
  bool can_save_;
  // It has offered to save on request, and has no checkpoint at all.
  bool has_only_offered_ = false;
  bool final_save_failed_ = false;
  int greetings_ = 0;  // One for each of its processes that uses a client.
  std::string description_;
  std::optional<ProcessExit> process_exit_;
  StepCounter counter_;
  std::optional<OutputParser> output_parser_;
  OutputTail stderr_tail_;
  std::map<std::string, std::string> shared_values_;
  std::multimap<std::string, ConnectionId> awaited_values_;
  std::vector<ConnectionId> awaiting_resources_;
};

// The shared value of this name is saved with each checkpoint.
inline constexpr const char* kPreprocessorKey = "preprocessor";

// Text for the head to write to one of the trial's files.
wire::Message OutputMessage(const wire::AttemptKey& key,
                            wire::Output::File file, std::string_view text);
inline wire::Output::File LogFileOf(bool is_stderr) {
  return is_stderr ? wire::Output::STDERR : wire::Output::STDOUT;
}

}  // namespace tune::internal

#endif  // TUNE_WORKER_ATTEMPT_H_
