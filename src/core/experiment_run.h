#ifndef TUNE_CORE_EXPERIMENT_RUN_H_
#define TUNE_CORE_EXPERIMENT_RUN_H_

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "core/actions.h"
#include "core/adoption.h"
#include "core/blame.h"
#include "core/failed_start.h"
#include "core/group_relay.h"
#include "core/journal.h"
#include "core/node_judge.h"
#include "core/policy_link.h"
#include "core/reopen.h"
#include "core/requests.h"

namespace tune::internal {

// The trial loop of one experiment: decides what happens to its trials, given
// what workers report and plug-ins ask for. The Core owns it, and decides where
// they run. For the head's thread.
//
// Replay the record, call Begin, then feed events. Times are seconds on any
// steady clock.
class ExperimentRun {
 public:
  // `ledger` must outlive the run.
  ExperimentRun(ExperimentId id, Rules rules, Plugins plugins,
                const Ledger& ledger);
  ExperimentRun(const ExperimentRun&) = delete;
  ExperimentRun& operator=(const ExperimentRun&) = delete;

  Outbox& outbox() { return journal_.outbox(); }
  const TrialTable& trials() const { return journal_.trials(); }
  const Rules& rules() const { return rules_; }
  const Requests& requests() const { return requests_; }
  const NodeTable& nodes() const { return journal_.nodes(); }
  const CrashTable& crashes() const { return journal_.crashes(); }
  NodeJudge& judge() { return judge_; }
  const NodeJudge& judge() const { return judge_; }
  ExperimentId id() const { return id_; }

  // For each entry that the record holds, before Begin.
  void Replay(const Entry& entry);
  void Announce(Announcement announcement);
  // Before Begin, as the trials of earlier runs bear on how many remain.
  void set_trial_count(std::optional<int64_t> count) {
    rules_.trial_count = count;
  }

  // Before Begin, if the scheduler that paused trials has been replaced.
  void ResumePaused() { LiftPauses(journal_); }

  // `elapsed_s` is the time that earlier runs took.
  void Begin(double now, double elapsed_s, bool retry_failed);
  // Lets time pass.
  void SetTime(double now);

  // Events of any attempt but a trial's open one are refused.
  void OnEvent(const Event& event);
  // Nothing if the space is exhausted.
  void OnProposal(std::optional<TrialCreated> created);
  // The answer to the outbox's `policy_question`.
  void OnVerdict(const PolicyVerdict& verdict);
  // As Core::NoteCrash.
  void NoteCrash(NodeId node, const std::string& name,
                 const std::string& reason);
  void OnNodeLost(NodeId node);
  // A group with a rank there saves and leaves. A single process's worker sees
  // to that itself.
  void OnNodeDraining(NodeId node);
  // As Core::OnSuspension.
  void OnSuspension(std::optional<NodeId> node);
  // False if the trial does not exist or has ended.
  bool StopTrial(TrialId id);
  // Halts all trials and starts no more. The first reason stands.
  void WindDown(Ending ending);
  // As WindDown, for a user who can give up the wait. If trials are known or
  // have been seen to save, they get as long as they need; it says which, and
  // returns whether there are any.
  bool WindDownPatiently(Ending ending, bool known_to_save);
  // The head ends now, and its trials with it. Pass in nothing afterwards.
  void GiveUp(const std::string& reason);

  // Before Begin, if workers keep their trials without a head. The run then
  // records what the next needs to adopt an attempt, and keeps open those that
  // the last one left.
  void LetAttemptsOutliveHead() { outlives_head_ = true; }
  // Between the replay and Begin: whether it will wait for the trial's worker.
  bool MayAdopt(TrialId id) const { return outlives_head_ && MayBeRunning(id); }
  // After Begin: the nodes that it waits for. Each must be adopted or lost.
  const std::map<NodeId, NodeJoined>& inherited_nodes() const {
    return inherited_nodes_;
  }
  // Those whose workers it still waits for.
  std::vector<TrialId> AbsentTrials() const;
  // What it holds on a node, and has not given back to the ledger.
  Reservation GrantsOn(NodeId node) const;
  // As Core::Adopt.
  std::vector<AttemptId> Adopt(NodeId node, const std::vector<Recap>& recaps);
  // Call before winding down or giving up. Attempts with no process on the
  // head's own node are then neither halted nor awaited, and stay open for the
  // next head. Returns how many they are.
  int64_t LeaveRunning(NodeId own_node);
  int64_t left_running() const;
  // From now on, winding down for a failure begins with LeaveRunning. For a run
  // whose end is also the head's.
  void LeaveRunningOnFailure(NodeId own_node) { own_node_ = own_node; }

  // The user's steering. An addition gets its trial before any other starts.
  void Add(Addition addition);
  bool is_adding() const { return !additions_.empty(); }
  // Takes the trial count, the concurrency, the time budget and the goal.
  void ChangeLimits(const Rules& changed, SettingsChanged entry);
  // These two return what to tell the user, or throw InputError.
  std::string Pause(TrialId id, bool known_to_save);
  std::string Resume(TrialId id);

  // These two serve a Trainer, whose trials are made by hand. The first pauses
  // the trials that an earlier program left pending. The second resumes the
  // paused trial with this config and task, or else creates one.
  void PausePending();
  TrialId Submit(const Config& config, const TrainerTask& task);

  // Whether the rules allow one more attempt just now.
  bool MayStart() const;
  bool IsBackingOff(TrialId id) const;
  // Call before starting a trial. If the last run ended with the scheduler's
  // decision on it still owed, asks for that now and returns true.
  bool DecideIfOwed(TrialId id);
  void StartAttempt(TrialId id, PlacementGroup group, Reservation reservation,
                    const std::string& node);
  // For a request that cannot be met. Too many in a row fail the run.
  void FailTrial(TrialId id, const std::string& error);
  // Lets the scheduler use a free slot, or else asks for a new trial. True if
  // the queue or the trials have changed.
  bool OfferSlot();
  // Whether it has only just asked its searcher or its policy for a trial.
  bool ExpectsTrialSoon() const;
  // The reservations of attempts that have ended since the last call.
  std::vector<Reservation> TakeFreed() { return std::exchange(freed_, {}); }
  // Applies the rules for ending and for keeping checkpoints.
  void ApplyRules();

  // What the open attempts hold.
  const Bundle& holdings() const { return requests_.holdings(); }
  int64_t active() const { return std::ssize(open_); }
  int64_t attempts_started() const { return attempts_started_; }
  bool is_ending() const { return ending_ || ended_; }
  // Where a trial is running, if it is; of a group, another rank for each
  // attempt.
  std::optional<std::pair<NodeId, AttemptId>> Locate(TrialId id) const;
  // Empty unless it has an open attempt.
  NodeSet NodesHeldBy(TrialId id) const;
  // Set once the run is over.
  const std::optional<RunEnded>& ended() const { return ended_; }
  Progress progress() const;

 private:
  // What is known of an attempt only while it is open.
  struct OpenAttempt {
    Reservation reservation;
    std::optional<CheckpointId> restored;
    std::unique_ptr<GroupRelay> relay = nullptr;
    int64_t first_checkpoint = 0;  // The index of the first that it saves.
    bool started = false;
    bool undecided = false;  // As in AttemptEnded.
    bool dismissed = false;  // Its worker knows that it must leave.
    std::optional<SaveOffer> last_offer = std::nullopt;
    bool leaves_for_user = false;
    bool told_of_late_pause = false;
    std::optional<EndCause> ends_once_saved = std::nullopt;
    std::set<std::string> names = {};  // Reported while the metric was not.
    PolicyWatch watch = {};
    bool is_inherited = false;  // From the last head.
    std::unique_ptr<Absence> absence = nullptr;
    bool went_with_head = false;  // Some process of it never came back.
    bool is_left_running = false;

    // The grant of each rank, or of its only process.
    Reservation Processes() const;
    Blame blame = {};
  };

  void Handle(const TrialState& trial, const Event::What& what);
  void HandleGroupEvents(TrialId id);
  void OnReport(const TrialState& trial, const Reported& report);
  void AskPlugins(const TrialState& trial, std::optional<Waiting> waiting);
  void AnswerTrial(const TrialState& trial, Waiting waiting);
  void WarnOfLateSave(TrialId id);
  void OnSaved(const TrialState& trial, const Saved& saved);
  void OnExit(const TrialState& trial, Exited exited);
  std::string ExplainExit(const TrialState& trial, Exit exit) const;
  void CountNodeLoss(const TrialState& trial, Exit exit);
  void NoteRankFailure(const Event& event);
  // Of an attempt that is still open.
  AttemptEnded WithBlame(AttemptEnded ended) const;
  void ActOnCrash(const AttemptEnded& ended, const Blame& blame);
  void ReviewNodes();
  std::optional<Ending> EndingNow() const;
  bool MayRetry(const TrialState& trial, const Exited& exited) const;
  void Act(const std::vector<Action>& actions, std::optional<Waiting> waiting);
  void WindDownIfPluginFailed();
  void Complete(const TrialState& trial, EndCause cause);
  void End(TrialEnded ended, const std::string& failure_kind = "");
  void DismissIfReleased(const TrialState& trial);
  void Finish(const Ending& ending);
  void AskForAddedTrial();
  void OnTrialAdded(TrialCreated created);
  void TellOfUnusedAdditions();
  void RenewAskAt(const TrialState& trial);
  // Whether the user's pause takes effect at this report.
  bool LeavesForUser(const TrialState& trial, Waiting waiting);
  void TimeReport(const Result& result);
  // Whether the answer to its report is put off until the policy's verdict.
  bool WaitsForPolicy(const TrialState& trial, Waiting waiting);
  void AddPolicyHorizon(const TrialState& trial, AskAt& ask_at) const;
  void AskAboutWaitingTrial();
  void ReleaseWaitingTrial(TrialId id);
  // Whether a free slot may go to a new trial. If not, it consults the policy,
  // or ends a run in which that has nothing more to train.
  bool PolicyLeavesSlot();
  PolicyLink::Stamp PolicyStamp() const;
  int64_t TrialsLeft() const;
  size_t MostPaused() const;
  // Nothing for a free slot.
  void AskPolicy(std::optional<TrialId> trial);
  void FollowVerdict(const PolicyVerdict& verdict,
                     std::optional<Waiting> waiting);
  void DropCheckpointsIfStopped(const TrialState& trial);
  // Null unless attempts can outlive the head.
  Json HoldingOf(const PlacementGroup& group,
                 const Reservation& reservation) const;
  bool MayBeRunning(TrialId id) const;
  // Keeps the last run's attempt open, if it may be adopted.
  bool Inherit(TrialId id);
  // Once all are inherited: sorts their nodes into awaited and lost ones.
  void SettleBequest();
  void LoseAbsentProcesses(TrialId id, NodeId node);
  void ResumeIfAccountedFor(TrialId id);
  // As GroupRelay::Restore, for a single process.
  std::optional<Reported> RestoreProcess(const TrialState& trial,
                                         const Recap& recap);
  void OnRecordedReport(const TrialState& trial, const Reported& report);
  // After its AttemptEnded.
  void CloseOutlivingAttempt(const TrialState& trial);
  void Send(const TrialState& trial, Command::What what);
  // `saves_now`: the save that decisions wait for is about to be made.
  AskAt AskAtFor(const TrialState& trial, bool saves_now = false);
  Occasion OccasionFor(const Result* result) const;
  bool MoreTrials() const;
  std::string WhyNoMoreTrials() const;
  double Elapsed() const { return now_ - origin_; }

  ExperimentId id_;
  Rules rules_;
  Journal journal_;
  Requests requests_;
  double now_ = 0;
  double origin_ = 0;
  std::map<TrialId, OpenAttempt> open_;
  std::map<TrialId, double> retry_at_;
  // Attempts in a row that lost their node with nothing saved.
  std::map<TrialId, int> node_losses_;
  FailedStart failed_start_;
  NodeJudge judge_;
  PolicyLink policy_;
  std::deque<Addition> additions_;  // That have no trial yet.
  // Trials whose last result no scheduler has decided on, as it had failed.
  std::set<TrialId> undecided_;
  int refusals_in_a_row_ = 0;
  std::vector<Reservation> freed_;
  int64_t attempts_started_ = 0;
  std::optional<double> proposal_asked_at_;
  bool warned_of_late_save_ = false;
  std::set<TrialWarning::Kind> warned_of_;
  bool any_offered_save_ = false;
  bool outlives_head_ = false;
  std::optional<NodeId> own_node_;  // Set by LeaveRunningOnFailure.
  Bequest bequest_;                 // Until Begin.
  std::map<NodeId, NodeJoined> inherited_nodes_;
  std::optional<Ending> ending_;
  std::optional<RunEnded> ended_;
};

}  // namespace tune::internal

#endif  // TUNE_CORE_EXPERIMENT_RUN_H_
