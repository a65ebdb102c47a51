#include "analysis/luck.h"

#include <algorithm>

#include "model/ranking.h"
#include "model/repeats.h"

namespace tune::internal {
namespace {

Mean MeanOf(const TrialSummary& trial) {
  const Pooled& pooled = trial.repeat->pooled;
  return {*ValueOf(trial), StandardErrorOf(pooled), pooled.count};
}

}  // namespace

void AddMeans(const std::vector<TrialSummary>& trials, const Study& by,
              Best& best) {
  const TrialSummary& winner = trials.at(best.id);
  best.mean = MeanOf(winner);
  std::vector<RankKey> configs;
  for (const TrialSummary& trial : trials) {
    const RankKey key = RankKey::Of(by, trial);
    if (!key.unscored && !key.breaks && !key.fallback && !key.is_further_repeat)
      configs.push_back(key);
  }
  std::ranges::sort(configs);
  if (configs.empty() || configs.front().trial != winner.id) return;
  Noise noise;
  for (const RankKey& key : configs) {
    if (noise.degrees < Noise::kWellKnown)
      noise.Add(trials[key.trial].repeat->pooled);
  }
  for (const RankKey& key : configs) {
    const TrialSummary& rival = trials[key.trial];
    if (rival.id != winner.id &&
        !CanTellApart(winner.repeat->pooled, rival.repeat->pooled, noise))
      best.indistinguishable.push_back(
          {rival.id, *rival.config, MeanOf(rival)});
  }
}

Json ToJson(const Mean& mean) {
  return {{"mean", mean.value},
          {"standard_error",
           mean.standard_error ? Json(*mean.standard_error) : Json()},
          {"repeats", mean.repeats}};
}

}  // namespace tune::internal
