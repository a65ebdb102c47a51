#ifndef TUNE_HEAD_ADVISOR_RUN_H_
#define TUNE_HEAD_ADVISOR_RUN_H_

#include <map>
#include <optional>
#include <set>
#include <string>

#include "core/journal.h"
#include "head/advisor_store.h"
#include "spec/checked_experiment.h"
#include "tune/searcher.h"

namespace tune::internal {

// Turns asking and telling into the entries that a run would record: an ask
// starts an attempt, and a tell ends it and its trial. A tune::Advisor owns it,
// or the process that serves Python's. One thread at a time.
class AdvisorRun {
 public:
  // Takes the settings of Advisor::Create. Throws InputError.
  explicit AdvisorRun(const Json& settings);
  AdvisorRun(const AdvisorRun&) = delete;
  AdvisorRun& operator=(const AdvisorRun&) = delete;
  ~AdvisorRun();

  Path dir() const { return store_ ? spec_.dir : Path(); }

  // Nothing once the samples, the space or the patience have run out, and no
  // repeat is due.
  std::optional<Advisor::Suggestion> Ask();
  const char* WhyNoSuggestion() const;
  // Which run of its config the trial is. Throws NotFoundError.
  int RepeatOf(TrialId trial) const;
  // Without metrics, the trial has failed. Throws NotFoundError unless it is
  // open, and InputError unless each objective and outcome constraint has its
  // values.
  void Tell(TrialId trial, const Metrics* metrics);

 private:
  const TrialTable& trials() const { return journal_.trials(); }

  bool MayTryMoreConfigs() const;
  std::optional<int64_t> PlannedTrials() const;
  std::optional<TrialCreated> NextTrial();
  void OpenFolder();
  void RecordEnd();
  void StartAttempt(TrialId trial);
  void Abandon(TrialId trial, const char* reason);
  std::optional<double> FirstObjectiveIn(const Metrics& metrics) const;
  void TellSearcher();
  void Commit();

  CheckedExperiment experiment_;
  Spec& spec_;
  Plan plan_;
  std::optional<int64_t> planned_;  // Configs.
  Journal journal_;
  const std::string host_;
  std::map<TrialId, double> asked_at_;  // Of each trial with an open attempt.
  std::set<TrialId> left_open_;         // By an earlier advisor.
  bool is_exhausted_ = false;
  std::optional<AdvisorStore> store_;
};

}  // namespace tune::internal

#endif  // TUNE_HEAD_ADVISOR_RUN_H_
