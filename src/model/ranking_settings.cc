#include "model/ranking_settings.h"

#include <string>

#include "base/error.h"
#include "model/result.h"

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

constexpr SettingType kRepeatCount = takes::Integer(1, 1000);

SettingList RepeatSettings() {
  return {{"min", kRepeatCount, "How often every config runs.",
           Into<&RepeatRules::min>()},
          {.name = "max",
           .type = kRepeatCount,
           .help = "How often a config may run, while it may still win.",
           .required = true}};
}

Formula ReadOutcomeConstraint(const Field& text) {
  Formula formula(text);
  if (formula.paths().empty())
    formula.Fail(
        "names no metric; put one in braces, as in {latency_ms} <= 20");
  for (const std::string& key : formula.paths()) {
    if (key.starts_with("config/") ||
        (IsResultField(key) && !FieldOf(Result(), key))) {
      formula.Fail(
          "names " + Quote(key) +
          ", which is no reported metric; `constraints` is for parameters");
    }
  }
  return formula;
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
          {"outcome_constraints", takes::Name().List(),
           "Formulas over reported metrics, such as \"{latency_ms} <= 20\". A "
           "trial that breaks one cannot be the best."},
          {"repeats",
           takes::Object(RepeatSettings)
               .Or(R"({"type": "integer", "minimum": 1, "maximum": 1000})"),
           "How often each config runs, or the least and the most. Configs "
           "rank by their mean."},
          {"patience", takes::Object(PatienceSettings),
           "Ends a trial, or the search, that has stopped getting better."}};
}

Scoring ReadScoring(const Field& root) {
  const auto scope = root.Find("scope");
  Scoring scoring{.counts_best = scope && kScopeType.Read(*scope) == "all"};
  if (const auto list = root.Find("outcome_constraints")) {
    for (const Field& text : list->Items())
      scoring.constraints.push_back(ReadOutcomeConstraint(text));
  }
  return scoring;
}

std::optional<RepeatRules> ReadRepeats(const Field& root) {
  const auto given = root.Find("repeats");
  if (!given) return std::nullopt;
  RepeatRules rules;
  if (!given->json().is_object()) {
    rules.min = rules.max = kRepeatCount.Read(*given).get<int>();
    return rules;
  }
  AllowSettings(*given, RepeatSettings());
  ReadSettings(*given, RepeatSettings(), rules);
  rules.max = kRepeatCount.Read(given->Get("max")).get<int>();
  if (rules.max < rules.min) given->Get("max").Expected("no less than `min`");
  return rules;
}

void ReadRankingRules(const Field& root, Rules& rules) {
  rules.scoring = ReadScoring(root);
  if (rules.scoring.counts_best) {
    RequireOneObjective(root.Get("scope"), rules.study,
                        "no one result is a trial's best. `tunectl best "
                        "--scope all` shows the front of all results");
  }
  if (!rules.scoring.constraints.empty())
    RequireMetric(root.Get("outcome_constraints"), rules.study);
  rules.repeats = ReadRepeats(root);
  // Without a metric, a fixed number is still of use, for seeds.
  if (rules.repeats && (!rules.study.metric.empty() ||
                        rules.repeats->min < rules.repeats->max)) {
    RequireOneObjective(root.Get("repeats"), rules.study,
                        "no one mean ranks a config");
  }
  if (const auto scheduler = root.Find("scheduler"); scheduler && rules.repeats)
    rules.repeats->after_first =
        WithType(scheduler->json()) != WithType("fifo");
  if (const auto patience = root.Find("patience")) {
    AllowSettings(*patience, PatienceSettings());
    ReadSettings(*patience, PatienceSettings(), rules.patience);
    if (!rules.patience.steps && !rules.patience.trials)
      patience->Expected("`steps`, `trials` or both");
    RequireOneObjective(*patience, rules.study,
                        "a gain in one may be a loss in another");
  }
}

void RequireRepeatsToStay(const Json& before, const Rules& rules) {
  if (rules.repeats || !Field(before).Find("repeats")) return;
  throw InputError(
      "repeats: this experiment has run with `repeats`, and its trials rank by "
      "their means, so the key must stay. Set it to 1 to run each new config "
      "once",
      "repeats");
}

Json ChangeableRanking(const Json& stored) {
  Json values = Json::array();
  for (const char* key : {"outcome_constraints", "repeats"})
    values.push_back(stored.contains(key) ? stored[key] : Json());
  return values;
}

void RefuseForPopulation(const Field& root, const Rules& rules) {
  if (rules.repeats) {
    root.Get("repeats").Fail(
        "this scheduler changes a trial's config as it runs, so no two trials "
        "are runs of one config");
  }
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
