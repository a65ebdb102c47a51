#include "core/repeat_table.h"

#include <algorithm>
#include <cmath>

namespace tune::internal {
namespace {

// With fewer degrees of freedom, the noise may look small by luck.
constexpr int64_t kFewestDegrees = 3;

int RunsOf(const RepeatedConfig& config) {
  return config.pooled.count + config.open;
}

}  // namespace

RepeatedConfig& RepeatTable::Find(TrialId first) {
  return configs_.try_emplace(first, RepeatedConfig{size()}).first->second;
}

void RepeatTable::Update(RepeatedConfig& config,
                         std::span<const TrialSummary> repeats) {
  const RepeatRules& rules = *rules_.repeats;
  if (!config.trials.empty()) Index(config, false);
  config.trials.clear();
  config.open = 0;
  for (const TrialSummary& trial : repeats) {
    config.trials.push_back(trial.id);
    if (!trial.end) ++config.open;
  }
  config.pooled = Pool(repeats, rules.min);
  config.key = RankKey::Of(rules_.study, config.pooled);
  // It stays cut, even once an amendment has taken the scheduler away.
  const bool was_cut =
      repeats[0].end && EndedByOf(*repeats[0].end) == EndedBy::kScheduler;
  config.is_owed_more = std::ssize(repeats) < rules.min && !was_cut &&
                        (!rules.after_first || HasFinished(repeats[0].end));
  Index(config, true);
}

void RepeatTable::Index(const RepeatedConfig& config, bool present) {
  const auto place = [&](auto& set, const auto& member) {
    if (present) {
      set.insert(member);
    } else {
      set.erase(member);
    }
  };
  const int64_t extra =
      std::max<int64_t>(0, std::ssize(config.trials) - rules_.repeats->min);
  extra_ += present ? extra : -extra;
  open_extra_ += (present ? 1 : -1) * std::min<int64_t>(extra, config.open);
  RankKey key = config.key;
  key.trial = config.trials.front();
  if (config.is_owed_more) place(owed_, key.trial);
  if (key.unscored || key.breaks || key.fallback) return;
  place(contenders_, key);
  place(by_runs_[RunsOf(config)], key);
  if (config.pooled.count > 1 && std::isfinite(config.pooled.squares))
    place(repeated_, key);
}

// From the best configs alone, as poor ones are often far noisier.
Noise RepeatTable::EstimateNoise() const {
  Noise noise;
  for (const RankKey& key : repeated_) {
    if (noise.degrees >= Noise::kWellKnown) break;
    noise.Add(configs_.at(key.trial).pooled);
  }
  return noise;
}

// No more at once than have finished, as each may show that it has lost.
bool RepeatTable::MayRepeat(TrialId first) const {
  const RepeatedConfig& config = configs_.at(first);
  return std::ssize(config.trials) < rules_.repeats->max &&
         config.open < config.pooled.count;
}

std::optional<TrialId> RepeatTable::Next(bool more_configs) const {
  if (!owed_.empty()) return *owed_.begin();
  const RepeatRules& rules = *rules_.repeats;
  if (contenders_.empty() || rules.min == rules.max) return std::nullopt;
  const RankKey& leader = *contenders_.begin();
  if (rules_.goal && -leader.loss >= rules_.study.Score(*rules_.goal) &&
      MayRepeat(leader.trial))
    return leader.trial;
  // Repeats of an early leader are wasted if a later config beats it, so they
  // wait for the last config, unless the search may end before that.
  if (more_configs && rules_.trial_count && !rules_.time_budget_s &&
      !rules_.goal)
    return std::nullopt;
  // Enough to take two configs, and a quarter of all, to `max`.
  const int64_t budget = (rules.max - rules.min) * (size() + 8) / 4 - extra_;
  return budget > 0 ? NextOfContenders(budget) : std::nullopt;
}

std::optional<TrialId> RepeatTable::NextOfContenders(int64_t budget) const {
  const Noise noise = EstimateNoise();
  const bool is_known = noise.degrees >= kFewestDegrees;
  if (!is_known && noise.degrees + open_extra_ >= kFewestDegrees)
    return std::nullopt;
  const RankKey& leader = *contenders_.begin();
  const RepeatedConfig& leading = configs_.at(leader.trial);
  bool has_rival = false;
  std::optional<TrialId> next;
  double lowest = HUGE_VAL;
  for (const auto& [runs, ranked] : by_runs_) {
    const double gap =
        is_known ? noise.ChanceGap(runs, RunsOf(leading)) : HUGE_VAL;
    for (const RankKey& key : ranked) {
      const bool leads = key.trial == leader.trial;
      if (!leads && !(key.loss - leader.loss < gap)) break;
      has_rival |= !leads;
      if (has_rival && runs >= rules_.repeats->max) break;
      if (!MayRepeat(key.trial)) continue;
      const double hope =
          key.loss - (is_known ? noise.ChanceGap(runs, INT64_MAX) : 0);
      if (hope < lowest) {
        lowest = hope;
        next = key.trial;
      }
      if (!leads) break;
    }
  }
  if (is_known && !has_rival) return std::nullopt;
  // The last of the budget is the leader's, so that no lucky run wins untested.
  if (budget > rules_.repeats->max - std::ssize(leading.trials)) return next;
  return MayRepeat(leader.trial) ? std::optional(leader.trial) : std::nullopt;
}

bool RepeatTable::Contends(const RepeatedConfig& config) const {
  if (!config.is_settled()) return true;
  if (rules_.repeats->min == rules_.repeats->max || config.key.unscored ||
      config.key.breaks || config.key.fallback)
    return false;
  const Noise noise = EstimateNoise();
  const RankKey& leader = *contenders_.begin();
  return noise.degrees < kFewestDegrees ||
         config.key.loss - leader.loss <=
             noise.ChanceGap(RunsOf(config), RunsOf(configs_.at(leader.trial)));
}

int64_t RepeatTable::owed() const {
  int64_t count = 0;
  for (const TrialId first : owed_)
    count += rules_.repeats->min - std::ssize(configs_.at(first).trials);
  return count;
}

}  // namespace tune::internal
