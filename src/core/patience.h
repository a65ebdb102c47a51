// When the setting `patience` runs out.
#ifndef TUNE_CORE_PATIENCE_H_
#define TUNE_CORE_PATIENCE_H_

#include <cstdint>
#include <optional>
#include <set>

#include "model/ranking.h"
#include "model/rules.h"

namespace tune::internal {

// How many more results without gain end a trial: 0 if it must end now.
// Nothing if no number does.
std::optional<int64_t> StepsOfPatienceLeft(const PatienceRules& rules,
                                           const std::optional<Scored>& scored);

// Counts the trials that have ended since the last that beat all before it.
// The count starts once there is one that was not cut early, as a scheduler may
// cut many before it lets any finish.
class GainCounter {
 public:
  void OnEnded(const RankKey& key);
  // Further repeats have changed a mean, and this is now the one to beat.
  void Revise(const RankKey& best);
  // The search has changed, so it gets its full patience again.
  void Restart();
  // Takes back a failure that was not the trial's.
  void Excuse(TrialId trial);

  int64_t trials_without_gain() const { return trials_without_gain_; }

 private:
  RankKey best_{.unscored = true};
  bool counts_ = false;
  int64_t trials_without_gain_ = 0;
  std::set<TrialId> unranked_;  // Those of them that cannot win.
};

}  // namespace tune::internal

#endif  // TUNE_CORE_PATIENCE_H_
