#ifndef TUNE_SEARCH_POLICY_H_
#define TUNE_SEARCH_POLICY_H_

#include <cstdint>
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
// next rung. For the searcher's thread. A verdict depends only on the facts and
// the question.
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

  // What the facts say of a trial, besides its curve.
  struct Record {
    int attempt = 0;  // Of its last result, as is `time_total_s`.
    double time_total_s = 0;
    bool at_rung = false;  // Its last result reached one.
    Pace pace = {};
  };

  double NextRung(double time) const;
  // Nothing if the waiting trial is at a rung, and must be weighed.
  std::optional<double> HorizonIfNotDue(const Result& result) const;
  // Seconds for each unit of `time_attr`, as measured on this trial if it can
  // be, and otherwise on all.
  double PaceOf(std::optional<TrialId> trial) const;

  Study study_;
  PolicyRules rules_;
  CurveLearner learner_;
  std::optional<int64_t> candidates_after_;
  std::unordered_map<TrialId, Record> records_;
  // An attempt's first result includes its start, so those count only until
  // there are others.
  Pace pace_;
  Pace pace_of_starts_;
};

}  // namespace tune::internal

#endif  // TUNE_SEARCH_POLICY_H_
