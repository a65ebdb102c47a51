// The part of TrialTable that treats the repeats of a config as one.
#include <algorithm>
#include <cmath>
#include <utility>

#include "base/random.h"
#include "core/trial_table.h"

namespace tune::internal {

void TrialTable::Repool(const TrialState& changed) {
  RepeatedConfig& config = repeats_.Find(changed.repeat->first);
  std::vector<TrialSummary> summaries;
  summaries.reserve(config.trials.size() + 1);
  for (const TrialId id : config.trials)
    summaries.push_back(trials_[id].Summary());
  if (changed.repeat->index == std::ssize(summaries))
    summaries.push_back(changed.Summary());
  if (!config.key.unscored) leaderboard_.Remove(config.key);
  repeats_.Update(config, summaries);
  leaderboard_.Add(config.key, {});
  for (const TrialId id : config.trials)
    trials_[id].repeat->pooled = config.pooled;

  if (!config.is_settled() || changed.ended_with_run) return;
  const RankKey& key = config.key;
  if (!std::exchange(config.was_counted, true)) {
    gains_.OnEnded(key);
  } else if (const auto best = leaderboard_.BestKey()) {
    gains_.Revise(*best);
  }
  if (!key.unscored && !key.breaks && !key.fallback &&
      std::ssize(config.trials) >= rules_.repeats->max)
    top_score_ = std::max(-key.loss, top_score_.value_or(-key.loss));
}

std::optional<TrialCreated> TrialTable::NextRepeat(bool more_configs) const {
  const auto next = rules_.repeats ? repeats_.Next(more_configs) : std::nullopt;
  if (!next) return std::nullopt;
  const TrialState& first = trials_[*next];
  const auto index = static_cast<int>(repeats_[*next].trials.size());
  const uint64_t seed = DeriveSeed(DeriveSeed(first.seed, "repeat"), index);
  return TrialCreated{.trial = size(),
                      .seed = static_cast<uint32_t>(seed >> 33),
                      .config = first.config,
                      .request = first.request,
                      .repeat = index,
                      .repeat_of = first.id};
}

std::vector<TrialId> TrialTable::RepeatsOf(TrialId id) const {
  const std::optional<Repeat>& repeat = trials_[id].repeat;
  return repeat ? repeats_[repeat->first].trials : std::vector{id};
}

int64_t TrialTable::PlannedFor(int64_t config_count) const {
  const int64_t each = rules_.repeats ? rules_.repeats->min : 1;
  const int64_t created = size() + repeats_.owed();
  const int64_t left = std::max<int64_t>(0, config_count - configs());
  return left > (INT64_MAX - created) / each ? INT64_MAX
                                             : created + left * each;
}

void TrialTable::TellSearcher(Fact fact, std::vector<Fact>& facts) {
  using Kind = Fact::Kind;
  if (!rules_.repeats) return facts.push_back(std::move(fact));
  const Repeat& repeat = *trials_[fact.trial].repeat;
  RepeatedConfig& config = repeats_.Find(repeat.first);
  if (fact.kind != Kind::kTrialFinished && fact.kind != Kind::kTrialFailed) {
    // Under a scheduler, the first repeat's curve is all there is to learn of a
    // config that is cut early.
    if (repeat.index > 0 ||
        (fact.kind != Kind::kTrialCreated && !rules_.repeats->after_first))
      return;
    fact.trial = fact.result.trial = fact.action.trial = config.number;
    return facts.push_back(std::move(fact));
  }
  if (!config.is_settled()) return;
  const auto tell = [&](Kind kind) -> Fact& {
    return facts.emplace_back(Fact{kind, config.number, fact.config});
  };
  if (std::exchange(config.was_told, true)) tell(Kind::kTrialReopened);
  const Pooled& pooled = config.pooled;
  if (pooled.failed > 0 && !pooled.may_win) {
    tell(Kind::kTrialFailed);
    return;
  }
  if (pooled.count > 0) {
    const TrialState& shown = trials_[pooled.shown];
    Fact& mean = tell(Kind::kResult);
    mean.result = {.trial = config.number,
                   .attempt = 1,
                   .sequence = trials_[repeat.first].sequence + pooled.count,
                   .iteration = shown.iteration,
                   .done = true,
                   .objective = pooled.mean,
                   .config = fact.config,
                   .metrics_json = Dump({{rules_.study.metric, pooled.mean}})};
    mean.margins = MarginsOf(shown);
    mean.standard_error = StandardErrorOf(pooled);
  }
  tell(Kind::kTrialFinished);
}

}  // namespace tune::internal
