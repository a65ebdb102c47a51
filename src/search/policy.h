#ifndef TUNE_SEARCH_POLICY_H_
#define TUNE_SEARCH_POLICY_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>

#include "model/policy.h"
#include "model/rules.h"
#include "search/curve_learner.h"
#include "space/space.h"

namespace tune::internal {

// The decisions of the `auto` scheduler. Of the trial that waits, the paused
// ones and a new config, it trains the one with the lowest Gittins index to its
// next rung. For the searcher's thread. Without a time budget, a verdict
// depends only on the facts and the question.
class TrainingPolicy {
 public:
  TrainingPolicy(std::shared_ptr<const Space> space, const Study& study,
                 const PolicyRules& rules);

  void Observe(const Fact& fact);
  PolicyVerdict Decide(const PolicyQuestion& question);

  // For a searcher that proposes the learner's NextCandidate once there are so
  // many trials. Otherwise a new config is taken to be like those so far.
  CurveLearner& learner() { return learner_; }
  void ExpectCandidatesAfter(int64_t trials) { candidates_after_ = trials; }

 private:
  class Decision;

  // Seconds of training, and the units of `time_attr` that they gave.
  struct Pace {
    double seconds = 0;
    double time = 0;
  };

  // The pace of all trials between two marks, and the part that has been timed.
  struct Stretch {
    double from = 0;
    double to = 0;
    Pace pace = {};
  };

  // What the facts say of a trial, besides its curve.
  struct Record {
    int attempt = 0;  // Of its last result, as is `time_total_s`.
    double time_total_s = 0;
    bool at_rung = false;  // Its last result reached one.
    bool done = false;     // As its last result says.
    Pace pace = {};
  };

  double NextRung(double time) const;
  // Nothing if the waiting trial is at a rung, and must be weighed.
  std::optional<double> HorizonIfNotDue(const Result& result) const;
  // Seconds for each unit of `time_attr`, as measured on this trial if it can
  // be, and otherwise on all.
  double PaceOf(std::optional<TrialId> trial) const;
  // What all trials' steps say of the timed part of that span.
  Pace UsualPace(double from, double to) const;
  // How long the trial, or a new one, needs from where it is until `end`.
  double SecondsUntil(double end, std::optional<TrialId> trial) const;

  Study study_;
  PolicyRules rules_;
  CurveLearner learner_;
  std::optional<int64_t> candidates_after_;
  std::unordered_map<TrialId, Record> records_;
  // An attempt's first result includes its start, so those count only until
  // there are others.
  Pace pace_;
  Pace pace_of_starts_;
  std::map<size_t, Stretch> stretches_;  // By the marks passed before.
  // The latest time at which a trial has ended without a result that said so.
  double unannounced_end_ = 0;
  double most_seconds_left_ = 0;  // Of the time budget, in this run.
};

}  // namespace tune::internal

#endif  // TUNE_SEARCH_POLICY_H_
