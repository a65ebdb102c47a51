#include "analysis/queries.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.h"
#include "files/layout.h"
#include "model/pareto.h"
#include "model/result.h"
#include "record/owner.h"
#include "record/snapshot.h"

namespace tune::internal {
namespace {

Json PathOrNull(const std::optional<Path>& path) {
  return path ? Json(path->string()) : Json();
}

Best BestFrom(RecordReader& reader, const Result& result) {
  Best best{.id = result.trial,
            .dir = TrialDir(reader.dir(), result.trial),
            .result = ResultRows(reader).Row(result)};
  best.config = best.result["config"];
  for (const CheckpointSaved& saved : reader.ReadCheckpoints(result.trial)) {
    if (saved.checkpoint.position.sequence == result.sequence)
      best.checkpoint = CheckpointDir(reader.dir(), saved.checkpoint.id);
  }
  return best;
}

// Reads every result.
std::optional<Result> ScanForBest(RecordReader& reader, const Study& study,
                                  const Study& by, Ranking::Scope scope) {
  std::optional<Result> best;
  double best_score = 0;
  const auto consider = [&](const Result& result, double value) {
    if (std::isnan(value) || (best && by.Score(value) <= best_score)) return;
    best = result;
    best_score = by.Score(value);
  };
  for (TrialId trial = 0, count = reader.CountTrials(); trial < count;
       ++trial) {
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
std::vector<Result> ScanForFront(RecordReader& reader, const Study& study,
                                 Ranking::Scope scope) {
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
  for (TrialId trial = 0, count = reader.CountTrials(); trial < count;
       ++trial) {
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
    if (last && scope == Ranking::Scope::kLast) consider(*last);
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

Trial DescribeTrial(RecordReader& reader, ResultRows& rows,
                    const TrialSummary& summary, bool head_lives) {
  Trial trial{.id = summary.id,
              .status = summary.status == TrialStatus::kRunning && !head_lives
                            ? TrialStatus::kPending
                            : summary.status,
              .dir = TrialDir(reader.dir(), summary.id),
              .config = *summary.config,
              .iterations = summary.iterations,
              .attempts = summary.attempts,
              .error = summary.error};
  if (const auto last = reader.ResultUpTo(summary.id))
    trial.last_result = rows.Row(*last);
  if (const auto kept = reader.ReadCheckpoints(summary.id); !kept.empty()) {
    trial.checkpoint = CheckpointDir(reader.dir(), kept.back().checkpoint.id);
  }
  return trial;
}

void ForEachTrial(RecordReader& reader,
                  const std::function<void(Trial&&)>& take) {
  const bool head_lives = Owner::Of(reader.dir()).has_value();
  const auto frozen = reader.Freeze();
  ResultRows rows(reader);
  reader.ReadTrials([&](TrialSummary&& summary) {
    take(DescribeTrial(reader, rows, summary, head_lives));
  });
}

void RequireTrial(RecordReader& reader, TrialId trial) {
  const int64_t count = reader.CountTrials();
  if (trial >= 0 && trial < count) return;
  throw NotFoundError(fmt::format(
      "there is no trial {}; the experiment has {}", trial,
      count == 0 ? "none yet" : fmt::format("trials 0 to {}", count - 1)));
}

void ForEachRow(RecordReader& reader, std::optional<TrialId> trial,
                const std::function<void(Json&&)>& take) {
  const auto frozen = reader.Freeze();
  if (trial) RequireTrial(reader, *trial);
  ResultRows rows(reader);
  for (TrialId id = trial.value_or(0),
               end = trial ? id + 1 : reader.CountTrials();
       id < end; ++id) {
    reader.ReadHistory(id,
                       [&](const Result& result) { take(rows.Row(result)); });
  }
}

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
  if (by.metric != study.metric || ranking.scope == Ranking::Scope::kAll) {
    best = ScanForBest(reader, study, by, ranking.scope);
  } else if (const auto trial = reader.BestTrial(by.mode)) {
    best =
        reader.ResultUpTo(*trial, reader.FindTrial(*trial)->objective_sequence);
  }
  if (!best) ExplainNoBest(reader, by.metric);
  return BestFrom(reader, *best);
}

std::vector<Best> FindFront(RecordReader& reader, Ranking::Scope scope) {
  const auto frozen = reader.Freeze();
  const Study study = reader.ReadStudy();
  if (study.metric.empty()) throw InputError("the experiment has no metric");
  const std::vector<Result> results = ScanForFront(reader, study, scope);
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
    front.push_back(BestFrom(reader, result));
  return front;
}

Json ReadStatus(RecordReader& reader) {
  const auto owner = Owner::Of(reader.dir());
  const auto frozen = reader.Freeze();
  Json settings = reader.Note("settings");
  Json live = reader.Note("live");
  Json ended = reader.Note("ended");
  const bool running = owner && ended.is_null();
  Json status = {
      {"name", settings["name"]},
      {"state", ended.is_null() ? Json(running ? "running" : "interrupted")
                                : ended["outcome"]},
      {"reason", ended.is_null() ? Json(running ? "" : "its head was killed")
                                 : ended["reason"]},
      {"head",
       running ? Json{{"host", owner->host}, {"pid", owner->pid}} : Json()},
      {"metric", settings["metric"]},
      {"mode", settings["mode"]},
      {"best", nullptr}};
  for (const char* key : {"planned", "results", "elapsed_s"})
    status[key] = live[key];
  for (const char* key : {"nodes", "waiting"})
    status[key] = running && live[key].is_array() ? live[key] : Json::array();
  status["resources"] = running ? live["resources"] : Json();
  if (const auto age = SnapshotAge(reader.dir()))
    status["snapshot_age_s"] = *age;

  using enum TrialStatus;
  auto counts = reader.CountByStatus();
  if (!running) counts[kPending] += std::exchange(counts[kRunning], 0);
  for (const TrialStatus which :
       {kPending, kRunning, kPaused, kTerminated, kError}) {
    status["trials"][StatusName(which)] = counts[which];
  }
  if (const auto best = reader.BestTrial(reader.ReadStudy().mode)) {
    status["best"] = {{"id", *best},
                      {"value", *reader.FindTrial(*best)->objective}};
  }
  return status;
}

Json ToJson(const Trial& trial) {
  return {{"id", trial.id},
          {"status", StatusName(trial.status)},
          {"config", trial.config},
          {"iterations", trial.iterations},
          {"attempts", trial.attempts},
          {"last_result", trial.last_result},
          {"checkpoint", PathOrNull(trial.checkpoint)},
          {"error", trial.error.empty() ? Json() : Json(trial.error)}};
}

Json ToJson(const Best& best) {
  return {{"id", best.id},
          {"dir", best.dir.string()},
          {"config", best.config},
          {"result", best.result},
          {"checkpoint", PathOrNull(best.checkpoint)}};
}

}  // namespace tune::internal
