#include "analysis/best.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "analysis/luck.h"
#include "analysis/result_rows.h"
#include "analysis/scorecard.h"
#include "base/text.h"
#include "files/layout.h"
#include "model/pareto.h"
#include "model/ranking.h"
#include "model/ranking_settings.h"
#include "model/result.h"

namespace tune::internal {
namespace {

Outcomes LatestOutcomes(RecordReader& reader, TrialId trial, const Study& study,
                        const Scoring& scoring) {
  if (scoring.constraints.empty()) return nullptr;
  return ReadScorecard(reader, trial, study, study, scoring).latest;
}

Best BestFrom(RecordReader& reader, const Result& result, const RankKey& key,
              const Scoring& scoring) {
  Best best{.id = result.trial,
            .dir = TrialDir(reader.dir(), result.trial),
            .result = ResultRows(reader).Row(result)};
  best.config = best.result["config"];
  const TrialSummary trial = *reader.FindTrial(result.trial);
  best.seed = trial.seed;
  if (trial.end) best.ended_by = EndedByOf(*trial.end);
  best.fallback = key.fallback;
  for (const CheckpointSaved& saved : reader.ReadCheckpoints(result.trial)) {
    if (saved.checkpoint.position.sequence == result.sequence)
      best.checkpoint = CheckpointDir(reader.dir(), saved.checkpoint.id);
  }
  if (scoring.constraints.empty()) return best;
  const Outcomes own = scoring.OutcomesIn(result);
  const Outcomes latest =
      LatestOutcomes(reader, trial.id, reader.ReadStudy(), scoring);
  best.outcomes = latest ? *latest : Json::object();
  if (own) best.outcomes.update(*own);
  const Margins margins = scoring.MarginsOf(own, latest);
  for (size_t i = 0; i < margins.size(); ++i) {
    if (!(margins[i] <= 0))
      best.broken_constraints.push_back(scoring.constraints[i].text());
  }
  return best;
}

// A result that has every objective.
struct FrontCandidate {
  RankKey tier;
  Losses losses;
  Result result;

  bool Beats(const FrontCandidate& other) const {
    return tier == other.tier ? Dominates(losses, other.losses)
                              : tier < other.tier;
  }
};

// Reads every result, and holds no more than the front. By the first objective.
std::vector<FrontCandidate> ScanForFront(RecordReader& reader,
                                         const Study& study,
                                         const Scoring& scoring,
                                         bool any_trial) {
  std::vector<FrontCandidate> front;
  const auto consider = [&](const FrontCandidate& next) {
    if (std::ranges::any_of(next.losses,
                            [](double loss) { return std::isnan(loss); }) ||
        std::ranges::any_of(front, [&](const FrontCandidate& one) {
          return one.Beats(next);
        })) {
      return;
    }
    std::erase_if(front,
                  [&](const FrontCandidate& one) { return next.Beats(one); });
    front.push_back(next);
  };
  reader.ReadTrials([&](TrialSummary&& trial) {
    const Outcomes latest = LatestOutcomes(reader, trial.id, study, scoring);
    std::optional<FrontCandidate> last;
    reader.ReadHistory(trial.id, [&](const Result& result) {
      Losses losses;
      for (size_t i = 0; i <= study.further_objectives.size(); ++i) {
        const auto loss = LossOf(result, study, i);
        if (!loss) return;
        losses.push_back(*loss);
      }
      trial.objective = result.objective;
      trial.violation =
          ViolationOf(scoring.MarginsOf(scoring.OutcomesIn(result), latest));
      last = {RankKey::Of(study, trial, any_trial).Tier(), std::move(losses),
              result};
      if (scoring.counts_best) consider(*last);
    });
    if (last && !scoring.counts_best) consider(*last);
  });
  std::ranges::stable_sort(front, {}, &FrontCandidate::losses);
  return front;
}

[[noreturn]] void ExplainNoBest(RecordReader& reader,
                                const std::string& metric) {
  constexpr TrialId kMostSampled = 100;
  std::set<std::string> seen;
  for (TrialId trial = 0; trial < std::min(reader.CountTrials(), kMostSampled);
       ++trial) {
    const auto result = reader.ResultUpTo(trial);
    const Json metrics = result ? result->metrics() : Json();
    for (const auto& [name, value] : Flatten(metrics)) seen.insert(name);
  }
  const Strings names(seen.begin(), seen.end());
  std::string why = "trials have reported nothing";
  if (seen.contains(metric)) {
    why = "its values are NaN, or no numbers";
  } else if (!names.empty()) {
    why = "trials have reported: " + Join(names) + DidYouMean(metric, names);
  }
  throw NotFoundError(
      fmt::format("there is no valid result for {}; {}", Quote(metric), why));
}

}  // namespace

Best FindBest(RecordReader& reader, const Ranking& ranking) {
  const auto frozen = reader.Freeze();
  const Study study = reader.ReadStudy();
  Study by{.metric = ranking.metric.empty() ? study.metric : ranking.metric};
  if (by.metric.empty())
    throw InputError("the experiment has no metric: give one, and a mode");
  const std::vector<Objective> objectives = ObjectivesOf(study);
  const auto listed =
      std::ranges::find(objectives, by.metric, &Objective::metric);
  if (listed == objectives.end() && !ranking.mode) {
    throw InputError(
        Quote(by.metric) +
        " is not the experiment's metric, so give a mode as well: min or max");
  }
  by.mode = ranking.mode ? *ranking.mode : listed->mode;
  const Json settings = reader.Note("settings");
  Scoring scoring = ReadScoring(Field(settings));
  bool rescores = by.metric != study.metric || by.mode != study.mode;
  if (ranking.scope != Ranking::Scope::kAsExperiment) {
    const bool counts_best = ranking.scope == Ranking::Scope::kAll;
    rescores |= std::exchange(scoring.counts_best, counts_best) != counts_best;
  }
  std::vector<TrialSummary> trials;
  RankKey leader{.unscored = true};
  if (rescores || ReadRepeats(Field(settings))) {
    reader.ReadTrials(
        [&](TrialSummary&& trial) { trials.push_back(std::move(trial)); });
    if (rescores) Rescore(reader, by, scoring, trials);
    for (const TrialSummary& trial : trials)
      leader = std::min(leader, RankKey::Of(by, trial, ranking.any_trial));
  } else {
    leader = reader.BestTrial(by, ranking.any_trial).value_or(leader);
  }
  if (leader.unscored) ExplainNoBest(reader, by.metric);
  const TrialSummary winner =
      trials.empty() ? *reader.FindTrial(leader.trial) : trials[leader.trial];
  Best best =
      BestFrom(reader, *reader.ResultUpTo(winner.id, winner.objective_sequence),
               leader, scoring);
  if (winner.repeat) AddMeans(trials, by, best);
  return best;
}

std::vector<Best> FindFront(RecordReader& reader, Ranking::Scope scope,
                            bool any_trial) {
  const auto frozen = reader.Freeze();
  const Study study = reader.ReadStudy();
  if (study.metric.empty()) throw InputError("the experiment has no metric");
  const Json settings = reader.Note("settings");
  // Repeats have one objective, and rank by means.
  if (ReadRepeats(Field(settings)))
    return {FindBest(reader, {.scope = scope, .any_trial = any_trial})};
  Scoring scoring = ReadScoring(Field(settings));
  if (scope != Ranking::Scope::kAsExperiment)
    scoring.counts_best = scope == Ranking::Scope::kAll;
  const std::vector<FrontCandidate> results =
      ScanForFront(reader, study, scoring, any_trial);
  if (results.empty()) {
    // Throws for an objective that is never valid.
    for (const Objective& objective : ObjectivesOf(study)) {
      FindBest(reader, {.metric = objective.metric, .scope = scope});
    }
    throw NotFoundError(
        "there is no valid result with all the objectives in it");
  }
  std::vector<Best> front;
  front.reserve(results.size());
  for (const FrontCandidate& one : results)
    front.push_back(BestFrom(reader, one.result, one.tier, scoring));
  return front;
}

}  // namespace tune::internal
