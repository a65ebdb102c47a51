#ifndef TUNE_HEAD_SEARCH_RUNNER_H_
#define TUNE_HEAD_SEARCH_RUNNER_H_

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "os/job_thread.h"
#include "spec/checked_experiment.h"
#include "spec/probe.h"

namespace tune::internal {

// Makes an experiment's new trials. Whatever may be slow, a searcher, a narrow
// constraint or a trainable that computes its request, runs on a thread of its
// own. Owned by the Driver; its methods are for the head's thread.
class SearchRunner {
 public:
  struct Answer {
    std::optional<TrialCreated> created;  // Nothing if the space is exhausted.
    std::string error;
  };

  // Takes the experiment's searcher. `deliver` is called on that thread.
  SearchRunner(CheckedExperiment& checked, std::function<void(Answer)> deliver);
  ~SearchRunner() { abandoned_ = true; }

  // Before the first Ask; see Plan::ResumeAfter.
  std::optional<int64_t> ResumeAfter(const std::vector<ConfigPtr>& trials,
                                     std::optional<int64_t> trial_count) {
    return trial_count_ = plan_.ResumeAfter(trials, trial_count);
  }

  bool observes() const { return searcher_ != nullptr; }
  void Observe(std::vector<Fact> facts);
  // Whether the facts that the searcher has yet to observe are past their
  // bound.
  bool is_behind() const { return backlog_bytes_ > kMostBacklogBytes; }
  // Waits while it is behind and `patient` holds.
  void AwaitRoom(const std::function<bool()>& patient);
  // The answer if it is there at once; otherwise it is delivered.
  // `probe` is as in the Outbox.
  std::optional<Answer> Ask(TrialId trial, std::optional<int> probe);

 private:
  static constexpr size_t kMostBacklogBytes = 4 << 20;

  void TellSearcher(const std::vector<Fact>& facts);
  Answer Propose(TrialId trial, std::optional<int> probe);
  PlacementGroup ComputeRequest(const TrialCreated& trial);

  Plan plan_;
  std::optional<int64_t> trial_count_;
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
