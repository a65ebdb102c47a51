#ifndef TUNE_CORE_LEADERBOARD_H_
#define TUNE_CORE_LEADERBOARD_H_

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "model/pareto.h"
#include "model/ranking.h"

namespace tune::internal {

// Keeps track of the winners among the trials that have ended: the best one, or
// with several objectives the Pareto front.
class Leaderboard {
 public:
  // `losses` are the trial's values of several objectives; empty if there is
  // one objective, or the trial has no valid value of each.
  void Add(const RankKey& key, const Losses& losses);
  void Remove(const RankKey& key);

  // By the first objective.
  std::optional<TrialId> Best() const;
  std::optional<RankKey> BestKey() const;
  // Best, and the Pareto front.
  std::set<TrialId> Winners() const;

 private:
  struct Candidate {
    RankKey tier;
    Losses losses;
  };

  void OfferToFront(TrialId trial) const;

  std::set<RankKey> ranking_;
  std::map<TrialId, Candidate> candidates_;
  // Nothing once a member has left, until it is next needed.
  mutable std::optional<std::set<TrialId>> front_{std::in_place};
};

}  // namespace tune::internal

#endif  // TUNE_CORE_LEADERBOARD_H_
