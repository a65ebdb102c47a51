#include "model/ranking_settings.h"

#include <string>

namespace tune::internal {
namespace {

constexpr SettingType kScopeType = takes::OneOf("last|all");

SettingList PatienceSettings() {
  return {{"steps", takes::Integer(1),
           "A trial ends once so many of its values of the metric in a row "
           "have not beaten its best.",
           Into<&PatienceRules::steps>()},
          {"trials", takes::Integer(1),
           "No more trials are created once so many in a row have ended "
           "without beating the best.",
           Into<&PatienceRules::trials>()}};
}

void RequireMetric(const Field& key, const Study& study) {
  if (study.metric.empty()) key.Fail("it needs a `metric` and a `mode`");
}

// `reason` says what goes wrong with several.
void RequireOneObjective(const Field& key, const Study& study,
                         const std::string& reason) {
  RequireMetric(key, study);
  if (!study.further_objectives.empty())
    key.Fail("it needs one objective: with several, " + reason);
}

}  // namespace

SettingList RankingSettings() {
  return {{.name = "scope",
           .type = kScopeType,
           .help = "Whether a trial counts as its last value of the metric, or "
                   "as the best of all. Default: last.",
           .on_rerun = OnRerun::kFixed},
          {"patience", takes::Object(PatienceSettings),
           "Ends a trial, or the search, that has stopped getting better."}};
}

Scoring ReadScoring(const Field& root) {
  const auto scope = root.Find("scope");
  return {.counts_best = scope && kScopeType.Read(*scope) == "all"};
}

void ReadRankingRules(const Field& root, Rules& rules) {
  rules.scoring = ReadScoring(root);
  if (rules.scoring.counts_best) {
    RequireOneObjective(root.Get("scope"), rules.study,
                        "no one result is a trial's best. `tunectl best "
                        "--scope all` shows the front of all results");
  }
  if (const auto patience = root.Find("patience")) {
    AllowSettings(*patience, PatienceSettings());
    ReadSettings(*patience, PatienceSettings(), rules.patience);
    if (!rules.patience.steps && !rules.patience.trials)
      patience->Expected("`steps`, `trials` or both");
    RequireOneObjective(*patience, rules.study,
                        "a gain in one may be a loss in another");
  }
}

void RefuseForPopulation(const Field& root, const Rules& rules) {
  if (rules.scoring.counts_best) {
    root.Get("scope").Fail(
        "this scheduler copies a trial's present weights, so it must rank by "
        "present values. `tunectl best --scope all` still picks among all "
        "results");
  }
  if (const auto patience = root.Find("patience")) {
    patience->Fail(
        "this scheduler needs its whole population to the end, and replaces "
        "the trials that stall");
  }
}

}  // namespace tune::internal
