// The commands that read an experiment's folder.
#include <fmt/format.h>

#include <cstdio>

#include "analysis/best.h"
#include "analysis/command_line.h"
#include "analysis/edges.h"
#include "analysis/kept_trials.h"
#include "analysis/queries.h"
#include "base/table.h"
#include "model/pareto.h"
#include "model/ranking.h"
#include "os/clock.h"
#include "tunectl/caveats.h"
#include "tunectl/common.h"
#include "tunectl/listing.h"

namespace tune::internal {
namespace {

Json OwnMetrics(const Json& row) {
  Json own = Json::object();
  for (const auto& [key, value] : row.items()) {
    if (!IsResultField(key)) own[key] = value;
  }
  return own;
}

// A row's value of a key that trials are ranked by.
Json RankedValue(const Json& row, const std::string& key) {
  const bool is_renamed = !FieldOf(Result(), key) && IsResultField(key);
  return CellsFor({is_renamed ? RenamedMetric(key) : key}, row)[0];
}

std::string DescribeAmounts(const Json& total, const Json& free) {
  Strings parts;
  for (const auto& [name, amount] : total.items()) {
    const double unit = name == "memory" ? 0x1p30 : 1;
    parts.push_back(
        fmt::format("{} {:.4g}/{:.4g}{}", name, free[name].get<double>() / unit,
                    amount.get<double>() / unit, unit > 1 ? "Gi" : ""));
  }
  return Join(parts);
}

void PrintStatus(Json status) {
  std::string state = status["state"];
  if (status["head"].is_object())
    state += fmt::format(" (process {} on {})", Dump(status["head"]["pid"]),
                         FormatValue(status["head"]["host"]));
  if (!FormatValue(status["reason"]).empty())
    state += ": " + FormatValue(status["reason"]);
  std::ranges::replace(state, '\n', ' ');
  Strings counts;
  for (const auto& [name, count] : status["trials"].items()) {
    if (count != 0) counts.push_back(Dump(count) + " " + name);
  }
  if (counts.empty()) counts.emplace_back("none yet");
  std::vector<Strings> rows = {
      {"experiment", status["name"]},
      {"state", state},
      {"trials",
       Join(counts) + (status["planned"].is_null()
                           ? ""
                           : "; " + Dump(status["planned"]) + " planned")}};
  if (status["kept"].is_object()) {
    rows.push_back(
        {"kept", KeptTrials::FromJson(status["kept"]).DescribeAt(WallTime())});
  }
  if (status["results"].is_number()) {
    rows.push_back({"results", Dump(status["results"])});
    rows.push_back({"elapsed", FormatDuration(status["elapsed_s"])});
  }
  if (status["best"].is_object())
    rows.push_back({"best", DescribeLeader(status["best"])});
  if (status["nodes"].size() > 1)
    rows.push_back({"free", DescribeAmounts(status["resources"]["total"],
                                            status["resources"]["free"])});
  for (Json& node : status["nodes"]) {
    rows.push_back(
        {"node", fmt::format("{}{}, free: {}", FormatValue(node["name"]),
                             node["draining"] == true ? " (draining)" : "",
                             DescribeAmounts(node["total"], node["free"]))});
  }
  for (const auto& [name, reason] : status["set_aside"].items())
    rows.push_back({"set aside", name + ": " + FormatValue(reason)});
  for (const auto& [name, reason] : status["suspected"].items())
    rows.push_back({"suspected", name + ": " + FormatValue(reason)});
  for (const auto& [name, trials] : status["placement_groups"].items()) {
    rows.push_back(
        {"placement", fmt::format("{}, held by {}", name,
                                  Count(std::ssize(trials), "trial"))});
  }
  for (Json& wait : status["waiting"]) {
    std::string reason = wait["reason"];
    std::ranges::replace(reason, '\n', ' ');
    rows.push_back({"waiting", fmt::format("trial {}: {}",
                                           Dump(wait["trial_id"]), reason)});
  }
  PrintLines(AlignColumns(rows));
}

void PrintFront(RecordReader& reader, const Ranking& ranking,
                const std::string& format) {
  const std::vector<Best> front =
      FindFront(reader, ranking.scope, ranking.any_trial);
  WarnOfMakeshiftWinner(front.front(), "the front holds only");
  if (format != "table") {
    return PrintRows(format, {"id"}, [&](const auto& take) {
      for (const Best& best : front) take(ToJson(best));
    });
  }
  Strings metrics;
  for (const Objective& objective : ObjectivesOf(reader.ReadStudy())) {
    metrics.push_back(objective.metric);
  }
  std::vector<Strings> rows = {{"id", "iteration"}};
  rows[0].insert(rows[0].end(), metrics.begin(), metrics.end());
  rows[0].emplace_back("config");
  for (const Best& best : front) {
    Strings row = {std::to_string(best.id),
                   Dump(best.result["training_iteration"])};
    for (const std::string& metric : metrics)
      row.push_back(DisplayValue(RankedValue(best.result, metric)));
    row.push_back(Dump(best.config));
    rows.push_back(std::move(row));
  }
  PrintLines({"Pareto front:"});
  PrintLines(AlignColumns(rows));
}

void PrintBest(RecordReader& reader, const Best& best, const Ranking& ranking,
               const Arguments& arguments) {
  if (arguments.only_command) {
    const PastableCommand command = CommandLineOf(reader, best);
    for (const std::string& note : command.notes) Note("note: " + note);
    PrintUsersText(command.line + '\n');
    return;
  }
  if (arguments.only_config) {
    PrintAsData("json", best.config);
    return;
  }
  if (PrintAsData(arguments.format, ToJson(best))) return;
  const std::string metric =
      ranking.metric.empty() ? reader.ReadStudy().metric : ranking.metric;
  std::vector<Strings> rows = {
      {"best trial", std::to_string(best.id)},
      {metric, fmt::format("{} at iteration {}",
                           DisplayValue(RankedValue(best.result, metric)),
                           Dump(best.result["training_iteration"]))},
      {"config", Dump(best.config)},
      {"seed", std::to_string(best.seed)},
      {"folder", best.dir}};
  const std::vector<Strings> evidence = EvidenceRows(best);
  rows.insert(rows.begin() + 2, evidence.begin(), evidence.end());
  if (best.ended_by) rows.push_back({"ended by", EndedByName(*best.ended_by)});
  if (best.checkpoint) rows.push_back({"checkpoint", *best.checkpoint});
  PrintLines(AlignColumns(rows));
  PrintLines(DescribeRivals(best));
}

}  // namespace

int StatusCommand(const Arguments& arguments) {
  RecordReader reader(arguments.dir);
  const Json status = ReadStatus(reader);
  if (!PrintAsData(arguments.format, status)) PrintStatus(status);
  return 0;
}

int BestCommand(const Arguments& arguments) {
  RecordReader reader(arguments.dir);
  Ranking ranking{.metric = arguments.metric, .any_trial = arguments.any_trial};
  if (!arguments.scope.empty())
    ranking.scope =
        arguments.scope == "all" ? Ranking::Scope::kAll : Ranking::Scope::kLast;
  if (!arguments.mode.empty())
    ranking.mode = arguments.mode == "max" ? Mode::kMax : Mode::kMin;
  if (ranking.metric.empty() &&
      !reader.ReadStudy().further_objectives.empty()) {
    if (ranking.mode)
      throw InputError(
          "the experiment has several objectives, so --mode needs --metric");
    if (arguments.only_config || arguments.only_command)
      throw InputError(
          "the experiment has several objectives, so give --metric to pick one "
          "winner");
    PrintFront(reader, ranking, arguments.format);
    return 0;
  }
  const Best best = FindBest(reader, ranking);
  WarnOfMakeshiftWinner(best, "this is only");
  PrintBest(reader, best, ranking, arguments);
  // Python's `best` is a query, which a program may make many times.
  if (arguments.caller == 0 && ranking.metric.empty() && !ranking.mode) {
    std::fflush(stdout);
    const std::string name = weakly_canonical(reader.dir()).filename();
    for (const std::string& hint : EdgeHints(reader))
      Note(fmt::format("{}: {}", name, hint));
  }
  return 0;
}

int ResultsCommand(const Arguments& arguments) {
  RecordReader reader(arguments.dir);
  const auto frozen = reader.Freeze();
  const auto trial = ExistingTrial(reader, arguments);
  const Strings leading = {"trial_id", "training_iteration", "time_total_s"};
  PrintRows(arguments.format, leading, [&](const auto& take) {
    ForEachRow(reader, trial, [&](Json&& row) {
      if (arguments.format != "table") return take(row);
      Json brief = OwnMetrics(row);
      for (const std::string& key : leading) brief[key] = row[key];
      take(brief);
    });
  });
  return 0;
}

}  // namespace tune::internal
