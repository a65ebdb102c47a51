// The command that lists trials.
#include <algorithm>
#include <map>

#include "analysis/queries.h"
#include "analysis/trial_query.h"
#include "base/table.h"
#include "model/result.h"
#include "tunectl/common.h"
#include "tunectl/listing.h"

namespace tune::internal {
namespace {

// A table would show 1.0 as 1 and null as an inactive parameter, though a
// program tells them apart.
Json Distinct(const Json& parameter) {
  const std::string written = Dump(parameter);
  const bool is_whole_float =
      parameter.is_number_float() && written.ends_with(".0");
  return parameter.is_null() || is_whole_float ? Json(written) : parameter;
}

// The trial's state, the parameters that vary, the metrics, and then the rest.
// A column has a prefix only if another has its name.
void PrintTrialTable(RecordReader& reader, const std::vector<TrialId>& ids) {
  using Source = std::pair<std::string, std::string>;  // A part, and its key.
  std::vector<Source> sources;
  for (const char* key : {"id", "status", "iterations", "attempts"})
    sources.emplace_back("trial", key);
  for (const std::string& path : VaryingParameters(reader))
    sources.emplace_back("config", path);
  ColumnSet metrics;
  const Study study = reader.ReadStudy();
  if (!study.metric.empty()) {
    for (const Objective& objective : ObjectivesOf(study))
      metrics.Add(objective.metric);
  }
  bool any_error = false;
  bool has_repeats = false;
  bool has_constraints = false;
  bool has_gpu_memory = false;
  ForEachOf(reader, ids, [&](Trial&& trial, const TrialFields& fields) {
    any_error |= !trial.error.empty();
    has_repeats |= trial.repeat.has_value();
    has_constraints |= trial.meets_constraints.has_value();
    has_gpu_memory |= trial.peak_gpu_memory.has_value();
    for (const auto& [key, value] : Flatten(fields.json()["last_result"])) {
      if (!IsResultField(key)) metrics.Add(key);
    }
  });
  for (const std::string& key : metrics.keys())
    sources.emplace_back("last_result", key);
  if (has_repeats) {
    sources.emplace_back("trial", "repeat");
    sources.emplace_back("trial", "mean");
  }
  if (has_constraints) sources.emplace_back("trial", "meets_constraints");
  sources.emplace_back("trial", "ended_by");
  sources.emplace_back("trial", "seed");
  sources.emplace_back("trial", "cpu_s");
  sources.emplace_back("trial", "peak_memory");
  if (has_gpu_memory) sources.emplace_back("trial", "peak_gpu_memory");
  if (any_error) sources.emplace_back("trial", "error");

  ColumnSet taken;
  std::map<Source, std::string> titles;
  for (const char* part : {"trial", "last_result", "config"}) {
    for (const Source& source : sources) {
      if (source.first != part) continue;
      titles[source] = taken.Add(source.second)
                           ? source.second
                           : source.first + "/" + source.second;
    }
  }
  Strings header;
  header.reserve(sources.size());
  for (const Source& source : sources) header.push_back(titles[source]);
  PrintRows("table", header, [&](const auto& take) {
    ForEachOf(reader, ids, [&](Trial&& trial, const TrialFields& fields) {
      Json row;
      for (const auto& [source, title] : titles) {
        if (const Json* value =
                source.first == "last_result"
                    ? fields.Reported(source.second)
                    : FindPath(fields.json()[source.first], source.second))
          row[title] = source.first == "config" ? Distinct(*value) : *value;
      }
      if (const Json* score =
              study.metric.empty() ? nullptr : fields.Find(study.metric))
        row[titles[{"last_result", study.metric}]] = *score;
      if (any_error) row["error"] = FirstLine(trial.error);
      take(row);
    });
  });
}

}  // namespace

int TrialsCommand(const Arguments& arguments) {
  RecordReader reader(arguments.dir);
  const auto frozen = reader.Freeze();
  const std::vector<TrialId> ids =
      SelectTrials(reader, {arguments.where, arguments.sort, arguments.top},
                   arguments.columns);
  if (arguments.format == "table" && arguments.columns.empty()) {
    PrintTrialTable(reader, ids);
    return 0;
  }
  const Strings& columns = arguments.columns;
  const Strings leading = {"id", "status", "iterations", "attempts"};
  PrintRows(
      arguments.format, columns.empty() ? leading : columns,
      [&](const auto& take) {
        ForEachOf(reader, ids, [&](Trial&& trial, const TrialFields& fields) {
          Json row = columns.empty() ? ToJson(trial) : Json::object();
          for (const std::string& key : columns) {
            const Json* value = fields.Find(key);
            row[key] = value == nullptr ? Json() : *value;
          }
          if (columns.empty() && fields.json().contains("best_result"))
            row["best_result"] = fields.json()["best_result"];
          if (arguments.format == "csv" && columns.empty()) {
            if (row["last_result"].is_object())
              row["last_result"].erase("config");
            if (row["last_result"].is_null()) row.erase("last_result");
          }
          take(row);
        });
      });
  return 0;
}

}  // namespace tune::internal
