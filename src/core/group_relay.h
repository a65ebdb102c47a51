#ifndef TUNE_CORE_GROUP_RELAY_H_
#define TUNE_CORE_GROUP_RELAY_H_

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/messages.h"
#include "model/recap.h"
#include "model/rules.h"

namespace tune::internal {

// Makes the ranks of one attempt look like one process. Their reports meet at a
// barrier, all get the same answer, none trains on from a save until every
// shard is in, and the attempt is over when the last rank is.
//
// A step's result is rank 0's, with each rank's metrics under "ranks". What the
// ranks return is under "rank_values" in a last result.
class GroupRelay {
 public:
  // Starts the ranks. Commands go to `out`, which must outlive this.
  GroupRelay(const Rules& rules, AttemptId attempt, Start start, double now,
             std::vector<Command>& out);

  // For ranks that an earlier head started, and whose last recorded step is
  // `at`. Call Restore before any event or command.
  GroupRelay(const Rules& rules, AttemptId attempt, const Reservation& group,
             const Position& at, double now, std::vector<Command>& out);

  // The grants in which ranks run.
  static Reservation RanksIn(const Rules& rules, const Reservation& group);

  // Takes up from the ranks' recaps, and repeats the commands that they missed.
  // `next_checkpoint` is the index of the first that is not recorded. Returns
  // the last recorded step if the group is still at it; that `waits` if the
  // core owes an answer.
  std::optional<Reported> Restore(const std::vector<Recap>& recaps,
                                  int64_t next_checkpoint);

  void OnCommand(const Command::What& what);
  void OnEvent(int rank, const Event::What& what);
  void OnNodeLost(NodeId node);
  // The head, or the node of a rank, is or has just been suspended. The waits
  // start anew, and a failure that follows at once is not the trial's: ranks
  // time out on each other by clocks of their own.
  void OnSuspension();
  void SetTime(double now);

  // What the core is to hear, in order. The last is an Exited.
  std::optional<Event::What> TakeEvent();
  const std::vector<Grant>& grants() const { return grants_; }

 private:
  struct Rank {
    std::optional<Ready> ready;
    std::optional<Reported> report;  // At the barrier.
    std::optional<Reported> returned;
    bool owes_shard = false;
    std::optional<Checkpoint> final_shard;  // Saved as its code ended.
    Usage usage;
    std::optional<Exited> exited;
  };

  // Both take the recaps of the reporting ranks.
  std::optional<Reported> RestoreStep(std::span<const Recap> recaps,
                                      int64_t next_checkpoint);
  void RepeatAnswer(std::span<const Recap> recaps, const Answer& answer,
                    int64_t next_checkpoint);
  void OnReady(int rank, const Ready& ready);
  void OnReport(int rank, const Reported& report);
  void OnShard(int rank, const Checkpoint& shard);
  void OnUsage(int rank, const Usage& usage);
  void OnExit(int rank, const Exited& exited);
  void PassBarrier();
  // Why the ranks at the barrier can never pass it, if they cannot.
  std::string ExplainMismatch() const;
  void AnswerAll(bool save, bool leave, bool automatic = false);
  // From here on, the attempt counts as having left, whatever its ranks do.
  void Release();
  void Abort(Exited cause);
  void HaltRanks(int first, int end, Halt halt = {});
  void Conclude();
  Exited Failure() const;
  // What the ranks returned and saved as their code ended.
  void EmitEnding();
  std::optional<Reported> ReturnedValues() const;
  // Nothing unless every reporting rank has stored its shard.
  std::optional<Checkpoint> FinalCheckpoint() const;
  void Send(int rank, Command::What what);
  int size() const { return static_cast<int>(ranks_.size()); }
  template <typename Predicate>
  std::string Name(Predicate holds) const;

  const Rules& rules_;
  const AttemptId attempt_;
  std::vector<Command>& out_;
  std::vector<Grant> grants_;
  std::vector<Rank> ranks_;
  int reporters_ = 0;  // The first so many ranks report and save.
  std::deque<Event::What> events_;
  double now_;
  Result last_;  // Of the last step that passed.
  std::optional<Reported>
      asked_;  // Rank 0's report, while the core owes an answer.
  std::optional<Checkpoint> saving_;
  bool leaves_once_saved_ = false;
  bool saves_automatically_ = false;  // Of `saving_`.
  bool told_to_leave_ = false;
  bool halting_ = false;
  bool released_ = false;
  std::optional<Exited> cause_;  // The first thing that went wrong.
  std::optional<double> barrier_since_;
  std::optional<double> first_shard_at_;  // While its rank waits for the rest.
  std::optional<double> halt_at_;
  std::optional<double> suspended_at_;
  bool is_excused_ = false;  // `cause_` came soon after that.
};

}  // namespace tune::internal

#endif  // TUNE_CORE_GROUP_RELAY_H_
