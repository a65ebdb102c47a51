#ifndef TUNE_CORE_FAILED_START_H_
#define TUNE_CORE_FAILED_START_H_

#include <cstdint>
#include <optional>
#include <string>

#include "tune/types.h"

namespace tune::internal {

// Notices a run whose trials all fail in the same way before any report, as
// with an import error, so that it need not spend every trial on that.
//
// Once the first few new trials have failed so, a few distant trials follow,
// which in a grid take cells far from the first ones. Then no more are created.
// One report, or any other end of a trial, turns the check off for the run.
class FailedStart {
 public:
  static constexpr int kDistantTrials = 4;

  void TurnOff() { is_on_ = false; }
  void OnCreated(TrialId trial);
  // `kind` is as in Exited.
  void OnFailed(TrialId trial, const std::string& kind,
                const std::string& error);
  // Takes back its failure.
  void OnReopened(TrialId trial);

  // Which of the distant trials the next one is to be, from 0, if it is one.
  std::optional<int> NextDistantTrial() const;
  // Whether no more trials are to be created. Those that run may yet report.
  bool holds_back() const {
    return is_suspected() && distant_trials_ == kDistantTrials;
  }
  // Why the run ends, once it holds back and no trial is left.
  std::string Explain() const;

 private:
  static constexpr int kFirstTrials = 8;

  bool is_suspected() const { return is_on_ && first_failed_ == kFirstTrials; }
  bool IsAmongFirst(TrialId trial) const {
    return first_ && trial >= *first_ && trial < *first_ + kFirstTrials;
  }

  bool is_on_ = true;
  std::optional<TrialId> first_;  // That this run has created.
  int first_failed_ = 0;          // Of the kFirstTrials from there.
  int64_t failed_ = 0;
  int distant_trials_ = 0;
  std::string kind_;
  std::string cause_;
};

}  // namespace tune::internal

#endif  // TUNE_CORE_FAILED_START_H_
