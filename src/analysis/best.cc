#include "analysis/best.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <utility>

#include "analysis/result_rows.h"
#include "base/text.h"
#include "files/layout.h"
#include "model/pareto.h"
#include "model/ranking.h"
#include "model/ranking_settings.h"
#include "model/result.h"

namespace tune::internal {
namespace {

Best BestFrom(RecordReader& reader, const Result& result, bool any_trial) {
  Best best{.id = result.trial,
            .dir = TrialDir(reader.dir(), result.trial),
            .result = ResultRows(reader).Row(result)};
  best.config = best.result["config"];
  const TrialSummary trial = *reader.FindTrial(result.trial);
  best.seed = trial.seed;
  const std::optional<EndCause> end = trial.end;
  if (end) best.ended_by = EndedByOf(*end);
  best.fallback = !any_trial && !MayWin(end);
  for (const CheckpointSaved& saved : reader.ReadCheckpoints(result.trial)) {
    if (saved.checkpoint.position.sequence == result.sequence)
      best.checkpoint = CheckpointDir(reader.dir(), saved.checkpoint.id);
  }
  return best;
}

// The trials that may win, and then the others, to fall back on.
std::array<std::vector<TrialId>, 2> Contenders(RecordReader& reader,
                                               bool any_trial) {
  std::array<std::vector<TrialId>, 2> tiers;
  reader.ReadTrials([&](TrialSummary&& trial) {
    tiers[any_trial || MayWin(trial.end) ? 0 : 1].push_back(trial.id);
  });
  return tiers;
}

// Reads every result of the trials.
std::optional<Result> ScanForBest(RecordReader& reader,
                                  const std::vector<TrialId>& trials,
                                  const Study& study, const Study& by,
                                  Ranking::Scope scope) {
  std::optional<Result> best;
  RankKey leader{.unscored = true};
  const auto consider = [&](const Result& result, double value) {
    const RankKey key = RankKey::Of(by, result.trial, value, std::nullopt);
    if (key >= leader) return;
    best = result;
    leader = key;
  };
  for (const TrialId trial : trials) {
    std::optional<std::pair<Result, double>> last;
    reader.ReadHistory(trial, [&](const Result& result) {
      const auto value = NumberOf(result, by.metric, study);
      if (value && scope == Ranking::Scope::kAll) consider(result, *value);
      if (value && scope == Ranking::Scope::kLast) last = {result, *value};
    });
    if (last) consider(last->first, last->second);
  }
  return best;
}

// Reads every result, and holds no more than the front. By the first objective.
std::vector<Result> ScanForFront(RecordReader& reader,
                                 const std::vector<TrialId>& trials,
                                 const Study& study, Ranking::Scope scope) {
  using Candidate = std::pair<Losses, Result>;
  std::vector<Candidate> front;
  const auto consider = [&](const Candidate& next) {
    const auto beats_it = [&](const Candidate& one) {
      return Dominates(one.first, next.first);
    };
    if (std::ranges::any_of(next.first,
                            [](double loss) { return std::isnan(loss); }) ||
        std::ranges::any_of(front, beats_it)) {
      return;
    }
    std::erase_if(front, [&](const Candidate& one) {
      return Dominates(next.first, one.first);
    });
    front.push_back(next);
  };
  for (const TrialId trial : trials) {
    std::optional<Candidate> last;
    reader.ReadHistory(trial, [&](const Result& result) {
      Losses losses;
      for (size_t i = 0; i <= study.further_objectives.size(); ++i) {
        const auto loss = LossOf(result, study, i);
        if (!loss) return;
        losses.push_back(*loss);
      }
      last = {std::move(losses), result};
      if (scope == Ranking::Scope::kAll) consider(*last);
    });
    if (last && scope != Ranking::Scope::kAll) consider(*last);
  }
  std::ranges::stable_sort(front, {}, &Candidate::first);
  std::vector<Result> results;
  results.reserve(front.size());
  for (Candidate& one : front) results.push_back(std::move(one.second));
  return results;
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
  std::optional<Result> best;
  const Json settings = reader.Note("settings");
  const Ranking::Scope own = ReadScoring(Field(settings)).counts_best
                                 ? Ranking::Scope::kAll
                                 : Ranking::Scope::kLast;
  const Ranking::Scope scope =
      ranking.scope == Ranking::Scope::kAsExperiment ? own : ranking.scope;
  if (by.metric != study.metric || by.mode != study.mode || scope != own) {
    for (const auto& trials : Contenders(reader, ranking.any_trial)) {
      if (!best) best = ScanForBest(reader, trials, study, by, scope);
    }
  } else if (const auto leader = reader.BestTrial(by, ranking.any_trial)) {
    best = reader.ResultUpTo(
        leader->trial, reader.FindTrial(leader->trial)->objective_sequence);
  }
  if (!best) ExplainNoBest(reader, by.metric);
  return BestFrom(reader, *best, ranking.any_trial);
}

std::vector<Best> FindFront(RecordReader& reader, Ranking::Scope scope,
                            bool any_trial) {
  const auto frozen = reader.Freeze();
  const Study study = reader.ReadStudy();
  if (study.metric.empty()) throw InputError("the experiment has no metric");
  std::vector<Result> results;
  for (const auto& trials : Contenders(reader, any_trial)) {
    if (results.empty()) results = ScanForFront(reader, trials, study, scope);
  }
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
  for (const Result& result : results)
    front.push_back(BestFrom(reader, result, any_trial));
  return front;
}

}  // namespace tune::internal
