#include "core/patience.h"

#include <algorithm>

namespace tune::internal {

std::optional<int64_t> StepsOfPatienceLeft(
    const PatienceRules& rules, const std::optional<Scored>& scored) {
  if (!rules.steps) return std::nullopt;
  return std::max<int64_t>(
      0, *rules.steps - (scored ? scored->steps_without_gain : 0));
}

void GainCounter::OnEnded(const RankKey& key) {
  RankKey untied = key;
  untied.trial = 0;
  counts_ |= !key.unscored && !key.fallback;
  if (untied < best_) {
    best_ = untied;
    Restart();
  } else if (counts_) {
    ++trials_without_gain_;
    if (key.unscored || key.fallback) unranked_.insert(key.trial);
  }
}

void GainCounter::Restart() {
  trials_without_gain_ = 0;
  unranked_.clear();
}

void GainCounter::Excuse(TrialId trial) {
  if (unranked_.erase(trial) > 0) --trials_without_gain_;
}

void GainCounter::Revise(const RankKey& best) {
  best_ = best;
  best_.trial = 0;
}

}  // namespace tune::internal
