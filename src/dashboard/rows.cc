// A row for each trial: all that the table and an open trial show.
#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <variant>

#include "analysis/command_line.h"
#include "analysis/scorecard.h"
#include "analysis/timeline.h"
#include "base/table.h"
#include "dashboard/config_cells.h"
#include "dashboard/dashboard.h"
#include "dashboard/parts.h"
#include "files/layout.h"
#include "model/pareto.h"
#include "model/ranking_settings.h"
#include "model/repeats.h"
#include "model/usage.h"

namespace tune::internal {
namespace {

// With the limits of the other parts, these keep the page under 10 MB.
constexpr size_t kRowBytes = 5'500'000;
constexpr size_t kCommandBytes = 1'000'000;  // A part of kRowBytes.
constexpr size_t kMostRows = 20'000;
constexpr size_t kMostMetricColumns = 12;
constexpr size_t kMostAttempts = 2000;
constexpr size_t kMostLongErrors = 20;  // Of one trial's attempts.
constexpr size_t kLongError = 4000;
constexpr size_t kShortError = 200;

// A traceback has its point at the end.
std::string ShortenError(const std::string& error, size_t length) {
  if (error.size() <= length) return error;
  return error.substr(0, length / 4) + "\n[…]\n" +
         error.substr(error.size() - length * 3 / 4);
}

// Under a population, a trial may have gone on to another config since the
// result that it is shown by.
std::vector<ConfigPtr> ShownConfigs(const RankedRecord& record) {
  std::vector<ConfigPtr> configs;
  configs.reserve(record.trials.size());
  for (const TrialSummary& trial : record.trials) {
    configs.push_back(trial.config);
    if (trial.attempts < 2) continue;
    if (const auto result = record.ShownResult(trial.id)) {
      configs.back() = std::make_shared<const Config>(
          record.reader.ReadAttempt(trial.id, result->attempt).config);
    }
  }
  return configs;
}

// How each trial last ended, in the words of `tunectl events`.
std::map<TrialId, std::string> ReadEndings(RecordReader& reader) {
  std::map<TrialId, std::string> endings;
  reader.ReadFacts(0, reader.LastId(), [&](double /*time*/, Entry&& entry) {
    if (const auto* ended = std::get_if<TrialEnded>(&entry))
      endings[ended->trial] = Timeline().Describe(entry).message;
  });
  return endings;
}

// Lives for one call of AddRows.
class RowWriter {
 public:
  RowWriter(const RankedRecord& record, Json& data)
      : record_(record),
        reader_(record.reader),
        data_(data),
        configs_(ShownConfigs(record)),
        cells_(configs_),
        endings_(ReadEndings(reader_)),
        commands_(reader_) {
    const Json settings = reader_.Note("settings");
    scoring_ = ReadScoring(Field(settings));
    data_["constraints"] = Json::array();
    for (const Formula& constraint : scoring_.constraints) {
      data_["constraints"].push_back(
          {{"formula", constraint.text()}, {"keys", constraint.paths()}});
      for (const std::string& key : constraint.paths()) {
        if (!IsObjective(key)) metrics_.Add(key);
      }
    }
  }

  std::vector<TrialId> Write() {
    std::vector<TrialId> written;
    Json rows = Json::array();
    size_t bytes = 0;
    for (const TrialId id : record_.ByPriority()) {
      Json row = RowOf(record_.trials[id]);
      bytes += DumpForPage(row).size();
      if (!rows.empty() && (bytes > kRowBytes || rows.size() == kMostRows)) {
        data_["thinned"]["trials"] = rows.size();
        break;
      }
      rows.push_back(std::move(row));
      written.push_back(id);
    }
    data_["rows"] = std::move(rows);
    data_["metrics"] = metrics_.keys();
    data_["parameters"] = cells_.parameters();
    if (!cells_.is_whole())
      data_["thinned"]["parameters"] = cells_.parameters().size();
    return written;
  }

 private:
  bool IsObjective(const std::string& key) const {
    return std::ranges::count(ObjectivesOf(record_.study), key,
                              &Objective::metric) > 0;
  }

  std::string InExperiment(const Path& path) const {
    return path.lexically_relative(reader_.dir()).string();
  }

  Json RowOf(const TrialSummary& trial) {
    const bool orphaned =
        trial.status == TrialStatus::kRunning && !record_.is_live;
    const auto shown = record_.ShownResult(trial.id);
    Json row = {
        {"id", trial.id},
        {"status", StatusName(orphaned ? TrialStatus::kPending : trial.status)},
        {"iterations", trial.iterations},
        {"seed", trial.seed},
        {"dir", InExperiment(TrialDir(reader_.dir(), trial.id))},
        {"cells", cells_.CellsOf(*configs_[trial.id])}};
    if (trial.end) row["ended_by"] = EndedByName(EndedByOf(*trial.end));
    if (trial.end && endings_.contains(trial.id))
      row["ending"] = endings_.at(trial.id);
    if (shown) AddStanding(trial, *shown, row);
    AddRepeat(trial, row);
    AddMetrics(trial, shown, row);
    AddAttempts(trial, row);
    AddUsage(reader_.ReadUsage(trial.id), row);
    AddCheckpoint(trial, shown, row);
    AddCommand(trial, shown ? shown->iteration : trial.iterations, row);
    return row;
  }

  void AddStanding(const TrialSummary& trial, const Result& shown, Json& row) {
    row["iteration"] = shown.iteration;
    if (record_.study.further_objectives.empty()) {
      row["values"].push_back(*ValueOf(trial));
    } else {
      for (const Objective& objective : ObjectivesOf(record_.study))
        row["values"].push_back(shown.Number(objective.metric).value_or(NAN));
    }
    const RankKey& key = record_.keys[trial.id];
    if (!key.unscored) row["rank"] = record_.ranks[trial.id];
    if (key.fallback) row["fallback"] = true;
    if (key.breaks) row["breaks"] = true;
    if (record_.front.contains(trial.id)) row["front"] = true;
  }

  void AddRepeat(const TrialSummary& trial, Json& row) const {
    if (!trial.repeat) return;
    Json& repeat = row["repeat"] = {{"of", trial.repeat->first},
                                    {"index", trial.repeat->index},
                                    {"finished", trial.repeat->pooled.count}};
    if (record_.keys[trial.id].is_further_repeat) repeat["further"] = true;
    if (trial.objective) repeat["own"] = *trial.objective;
    if (const auto error = StandardErrorOf(trial.repeat->pooled))
      repeat["standard_error"] = *error;
  }

  // Each is from the shown result if that has it, and otherwise from the last.
  void AddMetrics(const TrialSummary& trial, const std::optional<Result>& shown,
                  Json& row) {
    Json values = Json::object();
    const auto take = [&](const Json& metrics) {
      for (const auto& [name, value] : Flatten(metrics)) {
        if (value->is_number() && !IsObjective(name)) values[name] = *value;
      }
    };
    const auto last = reader_.ResultUpTo(trial.id);
    if (last) take(last->metrics());
    if (shown && shown->sequence != last->sequence) take(shown->metrics());
    if (shown && !scoring_.constraints.empty()) {
      const Study& study = record_.study;
      const Outcomes latest =
          ReadScorecard(reader_, trial.id, study, study, scoring_).latest;
      const Outcomes own = scoring_.OutcomesIn(*shown);
      if (latest) take(*latest);
      if (own) take(*own);
      const Margins margins = scoring_.MarginsOf(own, latest);
      for (size_t i = 0; i < margins.size(); ++i) {
        if (!(margins[i] <= 0)) row["broken"].push_back(i);
      }
    }
    for (auto value = values.begin();
         value != values.end() && metrics_.keys().size() < kMostMetricColumns;
         ++value) {
      metrics_.Add(value.key());
    }
    row["metrics"] = Json::array();
    for (const std::string& name : metrics_.keys())
      row["metrics"].push_back(values[name]);
  }

  void AddAttempts(const TrialSummary& trial, Json& row) {
    std::vector<AttemptRow> attempts = reader_.ReadAttempts(trial.id);
    if (attempts.size() > kMostAttempts) {
      attempts.erase(attempts.begin(), attempts.end() - kMostAttempts);
      data_["thinned"]["attempts"] = kMostAttempts;
      row["first_attempt"] = attempts.front().attempt;
    }
    size_t errors_left = std::ranges::count_if(
        attempts, [](const AttemptRow& one) { return !one.error.empty(); });
    row["attempts"] = Json::array();
    for (AttemptRow& attempt : attempts) {
      if (!attempt.ended && record_.is_live) attempt.ended = record_.now;
      if (!attempt.ended) {
        const auto last = reader_.ResultUpTo(trial.id);
        attempt.ended = last ? last->timestamp : 0;
      }
      Json span = {
          attempt.node, record_.SinceStart(attempt.started),
          record_.SinceStart(std::max(attempt.started, *attempt.ended))};
      if (!attempt.error.empty()) {
        const bool is_recent = errors_left-- <= kMostLongErrors;
        span.push_back(
            ShortenError(attempt.error, is_recent ? kLongError : kShortError));
      }
      row["attempts"].push_back(std::move(span));
    }
    if (!trial.error.empty() &&
        (attempts.empty() || attempts.back().error != trial.error))
      row["error"] = ShortenError(trial.error, kLongError);
  }

  static void AddUsage(const Usage& usage, Json& row) {
    if (usage.cpu_s) row["cpu_s"] = Tidy(*usage.cpu_s, 6);
    if (usage.peak_memory) row["peak_memory"] = *usage.peak_memory;
    if (usage.peak_gpu_memory) row["peak_gpu_memory"] = *usage.peak_gpu_memory;
  }

  // That of the shown result, or else the newest.
  void AddCheckpoint(const TrialSummary& trial,
                     const std::optional<Result>& shown, Json& row) {
    for (const CheckpointSaved& saved : reader_.ReadCheckpoints(trial.id)) {
      const Checkpoint& kept = saved.checkpoint;
      row["checkpoint"] = {
          {"dir", InExperiment(CheckpointDir(reader_.dir(), kept.id))},
          {"iteration", kept.position.iteration}};
      if (shown && kept.position.sequence == shown->sequence) return;
    }
  }

  void AddCommand(const TrialSummary& trial, int64_t iteration, Json& row) {
    if (command_bytes_ > kCommandBytes || !commands_.Has(trial.id)) return;
    const Best as_best{.id = trial.id,
                       .dir = TrialDir(reader_.dir(), trial.id),
                       .config = *configs_[trial.id],
                       .result = {{"training_iteration", iteration}},
                       .checkpoint = std::nullopt,
                       .seed = trial.seed};
    try {
      const PastableCommand pastable = commands_.Of(as_best, /*pasted_in=*/"");
      Json command = {{"line", pastable.line}, {"notes", pastable.notes}};
      command_bytes_ += DumpForPage(command).size();
      if (command_bytes_ <= kCommandBytes) row["command"] = std::move(command);
    } catch (const InputError&) {
      // The config does not fit the command. The page offers `tunectl debug`.
    }
  }

  const RankedRecord& record_;
  RecordReader& reader_;
  Json& data_;
  const std::vector<ConfigPtr> configs_;  // By id.
  const ConfigCells cells_;
  const std::map<TrialId, std::string> endings_;
  CommandLines commands_;
  Scoring scoring_;
  ColumnSet metrics_;  // All but the objectives.
  size_t command_bytes_ = 0;
};

}  // namespace

std::vector<TrialId> AddRows(const RankedRecord& record, Json& data) {
  return RowWriter(record, data).Write();
}

}  // namespace tune::internal
