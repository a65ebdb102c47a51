#include "analysis/experiments.h"

#include <algorithm>
#include <tuple>

#include "analysis/queries.h"
#include "record/format.h"

namespace tune::internal {
namespace {

ExperimentSummary Summarise(const Path& dir) try {
  RecordReader reader(dir);
  const auto frozen = reader.Freeze();
  Json status = ReadStatus(reader);
  ExperimentSummary summary{.dir = dir,
                            .state = status["state"],
                            .reason = FormatValue(status["reason"]),
                            .trials = reader.CountTrials(),
                            .metric = reader.ReadStudy().metric};
  if (status["best"].is_object())
    summary.best = AsNumber(status["best"]["value"]);
  const int64_t last = reader.LastId();
  reader.ReadFacts(last - 1, last,
                   [&](double time, Entry&&) { summary.updated = time; });
  reader.ReadEntries(last - 1, last, RecordReader::Entries::kAll,
                     [&](int64_t, Entry&& entry) {
                       if (const auto* result = std::get_if<Result>(&entry))
                         summary.updated = result->timestamp;
                     });
  return summary;
} catch (const Error& error) {
  return {.dir = dir, .state = "unreadable", .reason = error.what()};
}

}  // namespace

std::vector<ExperimentSummary> SummariseExperiments(const Path& storage) {
  if (!is_directory(storage))
    throw InputError("there is no folder " + storage.string());
  if (exists(RecordPath(storage))) return {Summarise(canonical(storage))};
  std::vector<ExperimentSummary> experiments;
  for (const auto& entry : std::filesystem::directory_iterator(storage)) {
    if (std::error_code unreadable;
        exists(RecordPath(entry.path()), unreadable))
      experiments.push_back(Summarise(absolute(entry.path())));
  }
  std::ranges::sort(experiments, {}, [](const ExperimentSummary& experiment) {
    return std::pair(-experiment.updated, experiment.dir);
  });
  return experiments;
}

}  // namespace tune::internal
