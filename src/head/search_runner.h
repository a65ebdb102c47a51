#ifndef TUNE_HEAD_SEARCH_RUNNER_H_
#define TUNE_HEAD_SEARCH_RUNNER_H_

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "os/job_thread.h"
#include "spec/checked_experiment.h"
#include "spec/probe.h"

namespace tune::internal {

// Makes new trials. Whatever may be slow, a searcher or a trainable that
// computes its request, works on a thread of its own.
class SearchRunner {
 public:
  struct Answer {
    std::optional<TrialCreated> created;  // Nothing if the space is exhausted.
    std::string error;
  };

  // Takes the order's searcher. `deliver` is called on the proposer's thread.
  SearchRunner(CheckedExperiment& checked, std::function<void(Answer)> deliver);
  ~SearchRunner() { abandoned_ = true; }

  bool observes() const { return searcher_ != nullptr; }
  void Observe(std::vector<Fact> facts);
  // The answer if it is there at once; otherwise it is delivered.
  std::optional<Answer> Ask(TrialId trial);

 private:
  Answer Propose(TrialId trial);
  PlacementGroup ComputeRequest(const TrialCreated& trial);

  std::shared_ptr<const Plan> plan_;
  std::unique_ptr<Searcher> searcher_;
  std::optional<ProgramLine> probe_line_;
  std::unique_ptr<Probe> probe_;
  std::function<void(Answer)> deliver_;
  std::string error_;
  std::atomic<bool> abandoned_ = false;
  JobThread thread_;
};

}  // namespace tune::internal

#endif  // TUNE_HEAD_SEARCH_RUNNER_H_
