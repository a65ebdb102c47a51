#ifndef TUNE_SEARCH_CURVE_LEARNER_H_
#define TUNE_SEARCH_CURVE_LEARNER_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "gp/additive_kernel.h"
#include "gp/curve_model.h"
#include "gp/gittins.h"
#include "model/rules.h"
#include "search/domain.h"
#include "search/history.h"

namespace tune::internal {

// What the rest of a trial's training may bring, and what it costs. Scores are
// as in RungScores, and costs are in whole trainings.
struct Prospect {
  double mean = 0;  // Of its final score.
  std::vector<Stage> stages;

  // Lower is better. `start_cost` is paid before the first stage.
  double Index(double price, double start_cost) const;
};

// Where the search stands.
struct Standing {
  // The score that a training is worth just now.
  double price = 0;
  // Of the trials that have had their whole training, the best final score and
  // the lowest loss at any time. Infinite if there is none.
  double best_score = 0;
  double lowest_loss = 0;
  double spent = 0;          // In trainings.
  double training_time = 0;  // How long a whole training is expected to be.
};

// A new config.
struct Candidate {
  Point point;
  Prospect prospect;
};

// What starting or resuming a trial costs unless more is known, in trainings.
inline constexpr double kUsualStartCost = 0.01;

// How far the price may fall in search of something that beats the best trial.
inline constexpr double kLeastShareOfPrice = 1.0 / 250;

// Of some prospects, with the costs of starting them: their indexes at the
// highest price, from `price` down to `least_price`, at which one of them is
// below `bar`.
std::vector<double> IndexesToBeat(const std::vector<const Prospect*>& prospects,
                                  const std::vector<double>& start_costs,
                                  double bar, double price, double least_price);

// Learns from facts what trials and new configs will come to. The `auto`
// scheduler's policy shares one with the searcher, and under other schedulers
// the searcher has its own. For the searcher's thread.
class CurveLearner {
 public:
  // Until there are so many trials, new ones come first.
  static constexpr int64_t kFirstTrials = 4;

  CurveLearner(std::shared_ptr<const Encoding> encoding, Study study,
               PolicyRules rules);
  CurveLearner(const CurveLearner&) = delete;
  CurveLearner& operator=(const CurveLearner&) = delete;

  void Observe(const Fact& fact);

  const Encoding& encoding() const { return *encoding_; }
  const History& history() const { return history_; }
  const LearningCurves& curves() const { return curves_; }
  const LearningCurves::Trial& CurveOf(TrialId trial) const {
    return curves_.trials()[records_.at(trial).number];
  }
  int64_t trial_count() const { return std::ssize(curves_.trials()); }
  // Whether a scheduler has paused or stopped a trial that had a result.
  bool any_cut_short() const { return any_cut_short_; }
  // When a training ends: at `max_t`, or without one, when the longest so far
  // did. Nothing until that is known.
  std::optional<double> EndTime() const;

  // Brings the model up to date, for the methods below. It needs EndTime, and
  // `trials` must not have ended. Repeating a call costs nothing.
  const Standing& Update(const std::vector<TrialId>& trials);
  // For one of those `trials`.
  const Prospect& ProspectOf(TrialId trial) const {
    return posterior_->prospects.at(trial);
  }
  Prospect ProspectOfUnknownConfig() const;
  // The most promising of some hundreds of configs, if the domain accepts any.
  std::optional<Candidate> BestCandidate(const Domain& domain,
                                         Random& random) const;
  // The same for the whole space, which is worked out once for each model.
  const std::optional<Candidate>& NextCandidate();

 private:
  // What the facts say of a trial, besides its curve.
  struct Record {
    int64_t number = 0;      // In `curves_`.
    bool cut_short = false;  // A scheduler has paused or stopped it.
    bool breaks = false;     // An outcome constraint, at its last result.
  };

  // The model as of one state, and what has been worked out from it.
  struct Posterior {
    int64_t entries = 0;
    double end_time = 0;
    std::vector<int64_t> running;
    RungScores table;
    std::optional<CurveModel> model = std::nullopt;
    Standing standing = {};
    std::map<TrialId, Prospect> prospects = {};
    bool has_searched = false;
    std::optional<Candidate> candidate = std::nullopt;
  };

  void AddResult(const Fact& fact, Record& record);
  void Refit(double end_time);
  Standing Stand() const;
  Prospect ProspectFrom(const Forecast& forecast) const;
  std::vector<Point> DrawCandidates(const Domain& domain, Random& random) const;

  std::shared_ptr<const Encoding> encoding_;
  Study study_;
  PolicyRules rules_;
  AdditiveKernel kernel_;
  History history_;
  LearningCurves curves_;
  std::unordered_map<TrialId, Record> records_;
  std::vector<Point> points_;    // By number.
  std::set<int64_t> under_way_;  // Those on their way to a rung, by number.
  bool any_cut_short_ = false;
  bool any_finished_ = false;

  CurveCovariance covariance_;
  int64_t fitted_entries_ = -1;
  double fitted_end_time_ = 0;
  std::unique_ptr<Posterior> posterior_;
};

}  // namespace tune::internal

#endif  // TUNE_SEARCH_CURVE_LEARNER_H_
