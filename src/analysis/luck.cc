#include "analysis/luck.h"

#include <algorithm>
#include <optional>

#include "model/ranking.h"
#include "model/repeats.h"

namespace tune::internal {
namespace {

Rival RivalOf(const TrialSummary& trial) {
  const Pooled& pooled = trial.repeat->pooled;
  return {trial.id, *trial.config, *ValueOf(trial), StandardErrorOf(pooled),
          pooled.count};
}

Json MeanToJson(double mean, std::optional<double> standard_error,
                int repeats) {
  return {{"mean", mean},
          {"standard_error", standard_error ? Json(*standard_error) : Json()},
          {"repeats", repeats}};
}

}  // namespace

void AddMeans(const std::vector<TrialSummary>& trials, const Study& by,
              Best& best) {
  const TrialSummary& winner = trials.at(best.id);
  best.mean = ValueOf(winner);
  best.standard_error = StandardErrorOf(winner.repeat->pooled);
  best.repeats = winner.repeat->pooled.count;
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
      best.indistinguishable.push_back(RivalOf(rival));
  }
}

Json MeansToJson(const Best& best) {
  Json json = MeanToJson(*best.mean, best.standard_error, best.repeats);
  Json& rivals = json["indistinguishable"] = Json::array();
  for (const Rival& rival : best.indistinguishable) {
    rivals.push_back(
        MeanToJson(rival.mean, rival.standard_error, rival.repeats));
    rivals.back().update({{"id", rival.id}, {"config", rival.config}});
  }
  return json;
}

}  // namespace tune::internal
