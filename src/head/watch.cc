#include "head/watch.h"

#include <fmt/format.h>

#include <chrono>
#include <optional>
#include <set>
#include <thread>
#include <utility>
#include <variant>

#include "analysis/queries.h"
#include "base/field.h"
#include "follow/console.h"
#include "log/screen.h"
#include "record/owner.h"
#include "record/reader.h"
#include "spec/stored_space.h"

namespace tune::internal {
namespace {

ConsoleSetting StoredConsoleSetting(RecordReader& reader) {
  Json settings = reader.Note("settings");
  Json set_in_run = Json::object();
  reader.ReadFacts(0, reader.LastId(), [&](double /*time*/, Entry&& entry) {
    if (std::holds_alternative<RunStarted>(entry)) set_in_run.clear();
    if (const auto* changed = std::get_if<SettingsChanged>(&entry))
      set_in_run.update(changed->values);
  });
  settings.update(set_in_run);
  const Field root(settings);
  const auto progress = root.Find("progress");
  const ProgressSpec columns =
      progress ? ReadProgress(*progress) : ProgressSpec();
  const auto budget = root.Find("time_budget_s");
  return {
      .name = settings.at("name"),
      .study = reader.ReadStudy(),
      .time_budget_s =
          budget ? std::optional(budget->NumberIn(0)) : std::nullopt,
      .metrics = columns.metrics,
      .params = columns.params.value_or(VariedParameters(StoredSpace(reader)))};
}

Progress ProgressInStatus(Json status, const std::set<TrialId>& running) {
  Progress progress;
  if (status["elapsed_s"].is_number()) progress.elapsed_s = status["elapsed_s"];
  if (status["planned"].is_number())
    progress.planned = status["planned"].get<int64_t>();
  if (status["state"] == "running")
    progress.running.assign(running.begin(), running.end());
  const auto count = [&](TrialStatus which) -> int64_t {
    return status["trials"][StatusName(which)];
  };
  progress.pending = count(TrialStatus::kPending);
  progress.paused = count(TrialStatus::kPaused);
  progress.terminated = count(TrialStatus::kTerminated);
  progress.failed = count(TrialStatus::kError);
  if (Json& waits = status["waiting"]; !waits.empty()) {
    progress.waiting =
        fmt::format("trial {}: {}", waits[0]["trial_id"].get<TrialId>(),
                    waits[0]["reason"].get<std::string>());
  }
  return progress;
}

// Until the folder is free, so that a script's next command can take it.
bool IsWorthWatching(RecordReader& reader) {
  const auto owner = Owner::Of(reader.dir());
  return owner && (!owner->runs_others || IsLive(reader));
}

}  // namespace

void WatchRun(const Path& dir, const std::function<bool()>& patient) {
  // The console refers to this reader, which is opened anew for each look: an
  // idle one would keep the head from folding its log in, and on another host
  // would never see a newer snapshot.
  std::optional<RecordReader> reader(std::in_place, dir);
  int64_t after = reader->LastId();
  std::set<TrialId> running;
  const auto note = [&](const TrialSummary& trial) {
    running.erase(trial.id);
    if (trial.status == TrialStatus::kRunning) running.insert(trial.id);
  };
  reader->ReadTrials(note);
  Screen screen;
  Console console(*reader, screen, StoredConsoleSetting(*reader));
  if (!screen.is_terminal() && IsLive(*reader)) screen.Say(DescribeRun(dir));
  while (true) {
    const bool goes_on = IsWorthWatching(*reader) && patient();
    const int64_t through = reader->LastId();
    std::set<TrialId> changed;
    reader->ReadEntries(std::exchange(after, through), through, console.wants(),
                        [&](int64_t id, Entry&& entry) {
                          if (const auto trial = TrialOf(entry))
                            changed.insert(*trial);
                          console.OnEntry(id, entry);
                        });
    for (const TrialId trial : changed) note(*reader->FindTrial(trial));
    const Progress progress = ProgressInStatus(ReadStatus(*reader), running);
    console.OnBatchEnd(progress);
    if (!goes_on) {
      console.OnEnd(progress);
      return screen.Say(DescribeRun(dir));
    }
    reader.reset();
    std::this_thread::sleep_for(std::chrono::milliseconds(250));
    reader.emplace(dir);
  }
}

std::string DescribeRun(const Path& dir) {
  RecordReader reader(dir);
  Json status = ReadStatus(reader);
  std::string text = fmt::format("{}: {}", status["name"].get<std::string>(),
                                 status["state"].get<std::string>());
  if (Json& head = status["head"]; head.is_object()) {
    text += fmt::format(" as process {} on {}", head["pid"].get<int>(),
                        head["host"].get<std::string>());
  }
  const std::string reason = status["reason"];
  return reason.empty() ? text : text + ": " + reason;
}

}  // namespace tune::internal
