// The command that lists experiments.
#include <fmt/format.h>

#include <algorithm>

#include "analysis/experiments.h"
#include "os/clock.h"
#include "os/user_path.h"
#include "tunectl/common.h"
#include "tunectl/listing.h"

namespace tune::internal {
namespace {

std::string FormatAge(double seconds) {
  constexpr double kDay = 24 * 3600;
  return seconds < 2 * kDay ? FormatDuration(seconds)
                            : fmt::format("{:.0f} days", seconds / kDay);
}

}  // namespace

int ListCommand(const Arguments& arguments) {
  const Path storage = arguments.storage.empty()
                           ? "results"
                           : ExpandUnlessPresent(arguments.storage, ".");
  const std::vector<ExperimentSummary> experiments =
      SummariseExperiments(storage);
  if (experiments.empty())
    Note("there is no experiment in " + storage.string());
  for (const ExperimentSummary& experiment : experiments) {
    if (experiment.updated == 0) Note("warning: " + experiment.reason);
  }
  const bool is_table = arguments.format == "table";
  const Strings columns = {"name",   "state", "trials",
                           "metric", "best",  is_table ? "age" : "age_s"};
  PrintRows(arguments.format, columns, [&](const auto& take) {
    for (const ExperimentSummary& experiment : experiments) {
      Json row = {
          {"name", experiment.dir.filename().string()},
          {"state", experiment.state},
          {"trials", experiment.trials},
          {"metric",
           experiment.metric.empty() ? Json() : Json(experiment.metric)},
          {"best", experiment.best ? Json(*experiment.best) : Json()}};
      const double age = std::max(0.0, WallTime() - experiment.updated);
      row[columns.back()] = experiment.updated == 0 ? Json()
                            : is_table              ? Json(FormatAge(age))
                                                    : Json(age);
      if (!is_table) row["dir"] = experiment.dir.string();
      take(row);
    }
  });
  return 0;
}

}  // namespace tune::internal
