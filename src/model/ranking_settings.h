// The keys that say what counts as good.
#ifndef TUNE_MODEL_RANKING_SETTINGS_H_
#define TUNE_MODEL_RANKING_SETTINGS_H_

#include <optional>

#include "base/setting.h"
#include "model/rules.h"

namespace tune::internal {

SettingList RankingSettings();

// Each of these takes an experiment's top level, and throws InputError.

Scoring ReadScoring(const Field& root);
std::optional<RepeatRules> ReadRepeats(const Field& root);

// `rules.study` must be set.
void ReadRankingRules(const Field& root, Rules& rules);

// Refuses a rerun that drops `repeats`. `before` is what the last run stored.
void RequireRepeatsToStay(const Json& before, const Rules& rules);

// The part of a run's stored settings that, if a rerun changes it, ranks the
// earlier trials anew.
Json ChangeableRanking(const Json& stored);

// Refuses the keys that make no sense under a scheduler that copies trials.
void RefuseForPopulation(const Field& root, const Rules& rules);

}  // namespace tune::internal

#endif  // TUNE_MODEL_RANKING_SETTINGS_H_
