#include "analysis/queries.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/luck.h"
#include "base/text.h"
#include "files/layout.h"
#include "model/ranking.h"
#include "placement/group.h"
#include "record/owner.h"
#include "record/snapshot.h"

namespace tune::internal {
namespace {

Json PathOrNull(const std::optional<Path>& path) {
  return path ? Json(path->string()) : Json();
}

template <typename Number>
Json NumberOrNull(std::optional<Number> number) {
  return number ? Json(*number) : Json();
}

// Adds "nodes", and their sum as "resources".
void AddNodes(RecordReader& reader, Json& status) {
  status["nodes"] = reader.ReadNodes();
  for (const char* key : {"total", "free"}) {
    Bundle sum;
    for (const Json& node : status["nodes"]) {
      for (const auto& [name, amount] : Field(node.at(key)).Members())
        sum[name] += ReadAmount(name, amount);
    }
    status["resources"][key] = BundleToJson(sum);
  }
}

Json EndedByOrNull(std::optional<EndedBy> ended_by) {
  return ended_by ? Json(EndedByName(*ended_by)) : Json();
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
              .error = summary.error,
              .seed = summary.seed};
  if (summary.violation) trial.meets_constraints = *summary.violation == 0;
  if (summary.repeat) {
    trial.repeat = summary.repeat->index;
    trial.repeat_of = summary.repeat->first;
    if (summary.repeat->pooled.count > 0)
      trial.mean = summary.repeat->pooled.mean;
  }
  const Usage usage = reader.ReadUsage(summary.id);
  trial.cpu_s = usage.cpu_s;
  trial.peak_memory = usage.peak_memory;
  trial.peak_gpu_memory = usage.peak_gpu_memory;
  if (summary.end) trial.ended_by = EndedByOf(*summary.end);
  if (const auto last = reader.ResultUpTo(summary.id))
    trial.last_result = rows.Row(*last);
  trial.best_result = rows.BestRow(summary);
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

bool IsLive(RecordReader& reader) {
  return Owner::Of(reader.dir()) && reader.Note("ended").is_null();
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

Json ReadStatus(RecordReader& reader) {
  const auto owner = Owner::Of(reader.dir());
  const auto frozen = reader.Freeze();
  Json settings = reader.Note("settings");
  Json live = LiveNoteBesideSnapshot(reader.dir(), reader.LastId())
                  .value_or(reader.Note("live"));
  Json ended = reader.Note("ended");
  if (const auto failure = FailureOfLastHead(reader.dir()))
    ended = {{"outcome", "failed"}, {"reason", *failure}};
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
  if (settings.contains("scope")) status["scope"] = settings["scope"];
  for (const char* key : {"planned", "results", "elapsed_s"})
    status[key] = live[key];
  status["waiting"] =
      running && live["waiting"].is_array() ? live["waiting"] : Json::array();
  status["nodes"] = Json::array();
  status["resources"] = nullptr;
  if (running) AddNodes(reader, status);
  if (!running && live["kept"].is_object()) status["kept"] = live["kept"];
  if (live["set_aside"].is_object()) status["set_aside"] = live["set_aside"];
  if (running && live["suspected"].is_object())
    status["suspected"] = live["suspected"];
  // By name, the trials that hold each.
  Json groups = running ? live["placement_groups"] : Json();
  for (const char* key : {"resources", "scaling"}) {
    Json& request = settings[key];
    const bool is_bundle =
        key == std::string("resources") && !request.contains("bundles");
    if (!is_bundle && request["name"].is_string())
      groups.emplace(request["name"].get<std::string>(), Json::array());
  }
  if (!groups.empty()) status["placement_groups"] = std::move(groups);
  if (const auto age = SnapshotAge(reader.dir()))
    status["snapshot_age_s"] = *age;

  using enum TrialStatus;
  auto counts = reader.CountByStatus();
  if (!running) counts[kPending] += std::exchange(counts[kRunning], 0);
  for (const TrialStatus which :
       {kPending, kRunning, kPaused, kTerminated, kError}) {
    status["trials"][StatusName(which)] = counts[which];
  }
  if (const auto best = reader.BestTrial(reader.ReadStudy())) {
    const TrialSummary trial = *reader.FindTrial(best->trial);
    status["best"] = {{"id", trial.id}, {"value", *ValueOf(trial)}};
    if (settings.contains("scope")) {
      status["best"]["iteration"] =
          reader.ResultUpTo(trial.id, trial.objective_sequence)->iteration;
    }
    if (trial.violation) status["best"]["meets_constraints"] = !best->breaks;
    if (trial.repeat) status["best"]["repeats"] = trial.repeat->pooled.count;
    if (best->fallback) status["best"]["fallback"] = true;
  }
  return status;
}

Json ToJson(const Trial& trial) {
  Json json = {{"id", trial.id},
               {"status", StatusName(trial.status)},
               {"ended_by", EndedByOrNull(trial.ended_by)},
               {"config", trial.config},
               {"seed", trial.seed},
               {"iterations", trial.iterations},
               {"attempts", trial.attempts},
               {"cpu_s", NumberOrNull(trial.cpu_s)},
               {"peak_memory", NumberOrNull(trial.peak_memory)},
               {"peak_gpu_memory", NumberOrNull(trial.peak_gpu_memory)},
               {"last_result", trial.last_result},
               {"checkpoint", PathOrNull(trial.checkpoint)},
               {"error", trial.error.empty() ? Json() : Json(trial.error)}};
  if (trial.meets_constraints)
    json["meets_constraints"] = *trial.meets_constraints;
  if (trial.repeat)
    json.update({{"repeat", *trial.repeat},
                 {"repeat_of", *trial.repeat_of},
                 {"mean", trial.mean ? Json(*trial.mean) : Json()}});
  return json;
}

Json ToJson(const Best& best) {
  Json json = {
      {"id", best.id},         {"dir", best.dir.string()},
      {"config", best.config}, {"seed", best.seed},
      {"result", best.result}, {"checkpoint", PathOrNull(best.checkpoint)}};
  if (best.fallback) json["fallback"] = true;
  if (!best.outcomes.is_null()) {
    json["meets_constraints"] = best.broken_constraints.empty();
    json["broken_constraints"] = best.broken_constraints;
    json["outcomes"] = best.outcomes;
  }
  if (best.mean) json.update(MeansToJson(best));
  return json;
}

}  // namespace tune::internal
