// The keys that say what counts as good.
#ifndef TUNE_MODEL_RANKING_SETTINGS_H_
#define TUNE_MODEL_RANKING_SETTINGS_H_

#include "base/setting.h"
#include "model/rules.h"

namespace tune::internal {

SettingList RankingSettings();

// Each of these takes an experiment's top level, and throws InputError.

Scoring ReadScoring(const Field& root);

// `rules.study` must be set.
void ReadRankingRules(const Field& root, Rules& rules);

// Refuses the keys that make no sense under a scheduler that copies trials.
void RefuseForPopulation(const Field& root, const Rules& rules);

}  // namespace tune::internal

#endif  // TUNE_MODEL_RANKING_SETTINGS_H_
