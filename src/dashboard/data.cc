// Puts the page's data together.
#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "analysis/best.h"
#include "analysis/edges.h"
#include "analysis/importance.h"
#include "analysis/queries.h"
#include "dashboard/dashboard.h"
#include "dashboard/parts.h"
#include "model/pareto.h"
#include "os/clock.h"
#include "space/foreign.h"
#include "space/stored.h"

namespace tune::internal {
namespace {

// What the page says of any experiment, alone or beside others.
Json SummaryForPage(const RankedRecord& record) {
  Json data = ReadStatus(record.reader);
  data["dir"] = record.reader.dir().string();
  data["resumed"] = !record.pauses.empty();
  data["thinned"] = Json::object();
  data["objectives"] = Json::array();
  for (const Objective& objective : ObjectivesOf(record.study)) {
    data["objectives"].push_back(
        {{"metric", objective.metric},
         {"mode", objective.mode == Mode::kMax ? "max" : "min"}});
  }
  if (data["best"].is_object()) {
    const Best best = FindBest(record.reader, {});
    Json& shown = data["best"];
    shown["iteration"] = best.result.at("training_iteration");
    if (best.standard_error) shown["standard_error"] = *best.standard_error;
    shown["rivals"] = Json::array();
    for (const Rival& rival : best.indistinguishable)
      shown["rivals"].push_back(rival.id);
  }
  AddFamily(record, data);
  AddAmendments(record, data);
  return data;
}

void AddImportance(RecordReader& reader, Json& data) try {
  constexpr size_t kMostShares = 200;
  data["importance"] = Json::array();
  for (const Importance& weight : FindImportance(reader)) {
    if (data["importance"].size() == kMostShares) break;
    data["importance"].push_back(
        {{"parameter", weight.parameter}, {"share", weight.share}});
  }
} catch (const NotFoundError&) {
  data["importance_needs"] = kFewestForImportance;
}

// The parameters that the space draws on a logarithmic scale.
std::set<std::string> LogarithmicParameters(const RankedRecord& record) {
  std::set<std::string> names;
  const auto space = StoredSpace(record.reader.Note("settings"));
  if (!space) return names;
  // The latest trials suit an amended space, and so many cover its conditions.
  constexpr size_t kMostVisited = 200;
  const size_t count = record.trials.size();
  for (size_t i = count - std::min(count, kMostVisited); i < count; ++i) {
    VisitParameters(*space, *record.trials[i].config,
                    [&](const ParameterValue& given) {
                      if (given.node.number && given.node.number->is_log())
                        names.insert(given.path);
                    });
  }
  return names;
}

Json DataOfOne(const Path& experiment) {
  RecordReader reader(experiment);
  const auto frozen = reader.Freeze();
  const RankedRecord record(reader);
  Json data = SummaryForPage(record);
  data["live"] = data["state"] == "running";
  data["debug_command"] = "tunectl debug " + ShellWord(reader.dir());
  AddCurves(record, AddRows(record, data), data);
  AddProgress(record, data);
  AddImportance(reader, data);
  data["logarithmic"] = LogarithmicParameters(record);
  data["edges"] = Json::array();
  for (const CrowdedEdge& edge : FindCrowdedEdges(reader)) {
    data["edges"].push_back({{"parameter", edge.parameter},
                             {"end", edge.end},
                             {"hint", edge.hint}});
  }
  return data;
}

Json DataOfSeveral(const std::vector<Path>& experiments) {
  Json data = {{"live", false}};
  std::vector<Json> settings;
  std::vector<Json> winners;
  for (const Path& experiment : experiments) {
    RecordReader reader(experiment);
    const auto frozen = reader.Freeze();
    const RankedRecord record(reader);
    Json one = SummaryForPage(record);
    AddProgress(record, one);
    one.erase("ancestry");
    if (one["state"] == "running") data["live"] = true;
    settings.push_back(reader.Note("settings"));
    settings.back().erase("name");
    winners.push_back(one["best"].is_object() ? FindBest(reader, {}).config
                                              : Json());
    data["experiments"].push_back(std::move(one));
  }
  data["settings"] = SettingsDifferences(settings);
  data["winners"] = SettingsDifferences(winners);
  return data;
}

}  // namespace

Json DashboardData(const std::vector<Path>& experiments) {
  Json data = experiments.size() == 1 ? DataOfOne(experiments[0])
                                      : DataOfSeveral(experiments);
  data["written"] = WallTime();
  return data;
}

}  // namespace tune::internal
