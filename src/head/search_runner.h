#ifndef TUNE_HEAD_SEARCH_RUNNER_H_
#define TUNE_HEAD_SEARCH_RUNNER_H_

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "model/policy.h"
#include "os/job_thread.h"
#include "spec/checked_experiment.h"
#include "spec/probe.h"

namespace tune::internal {

// Makes an experiment's new trials. Whatever may be slow, a searcher, the
// policy of the `auto` scheduler, a narrow constraint or a trainable that
// computes its request, runs on a thread of its own. Owned by the Driver; its
// methods are for the head's thread.
class SearchRunner {
 public:
  struct Answer {
    std::optional<TrialCreated> created;  // Nothing if the space is exhausted.
    // Ends the run; or with an added trial, fails only that.
    std::string error;
    std::optional<PolicyVerdict> verdict = std::nullopt;  // For AskPolicy.
  };

  // As in the Outbox, with the present number of trials in all.
  struct Question {
    TrialId trial = 0;
    std::optional<int> distant_trial;
    std::optional<Addition> addition;
    std::optional<int64_t> trial_count;
  };

  // Takes the experiment's searcher. `deliver` is called on that thread.
  SearchRunner(CheckedExperiment& checked, std::function<void(Answer)> deliver);
  ~SearchRunner() { abandoned_ = true; }

  // Before the first Ask; see Plan::ResumeAfter. So many `added` trials are not
  // among `trials`, and come on top.
  std::optional<int64_t> ResumeAfter(const std::vector<ConfigPtr>& trials,
                                     int64_t added,
                                     std::optional<int64_t> trial_count);
  // Before the first Ask too; see Plan::Avoid.
  void Avoid(std::span<const ConfigPtr> configs) { plan_.Avoid(configs); }
  // The trials in all, were `num_samples` so many.
  int64_t TrialCount(int64_t samples, int64_t added) const;

  bool observes() const { return searcher_ != nullptr || policy_ != nullptr; }
  void Observe(std::vector<Fact> facts);
  // Whether the facts that the searcher has yet to observe are past their
  // bound.
  bool is_behind() const { return backlog_bytes_ > kMostBacklogBytes; }
  // Waits while it is behind and `patient` holds.
  void AwaitRoom(const std::function<bool()>& patient);
  // The answer if it is there at once; otherwise it is delivered.
  std::optional<Answer> Ask(Question question);
  // The answer is delivered.
  void AskPolicy(PolicyQuestion question);

 private:
  static constexpr size_t kMostBacklogBytes = 4 << 20;

  void TellSearcher(const std::vector<Fact>& facts);
  Answer Propose(const Question& question);
  PlacementGroup ComputeRequest(const TrialCreated& trial);

  Plan plan_;
  Plan plan_at_start_;  // Only for counting, as `plan_` is the thread's.
  std::shared_ptr<TrainingPolicy> policy_;
  std::unique_ptr<Searcher> searcher_;
  std::optional<ProgramLine> probe_line_;
  const bool may_be_slow_;
  std::unique_ptr<Probe> probe_;
  std::function<void(Answer)> deliver_;
  std::string error_;
  std::atomic<bool> abandoned_ = false;
  std::atomic<size_t> backlog_bytes_ = 0;
  std::mutex mutex_;
  std::condition_variable observed_;
  JobThread thread_;
};

}  // namespace tune::internal

#endif  // TUNE_HEAD_SEARCH_RUNNER_H_
