#include "tune/analysis.h"

#include "analysis/best.h"
#include "analysis/command_line.h"
#include "analysis/experiments.h"
#include "analysis/importance.h"
#include "analysis/logs.h"
#include "analysis/queries.h"
#include "analysis/trial_query.h"
#include "base/status.h"
#include "os/user_path.h"

namespace tune {

ListOr<ExperimentSummary> ListExperiments(
    const std::filesystem::path& storage) {
  return internal::CatchAsStatus([&] {
    return internal::SummariseExperiments(
        internal::ExpandUnlessPresent(storage, "."));
  });
}

absl::StatusOr<Analysis> Analysis::Open(const std::filesystem::path& dir) {
  return internal::CatchAsStatus([&] {
    return Analysis(
        internal::RecordReader(internal::ExpandUnlessPresent(dir, ".")).dir());
  });
}

ListOr<Trial> Analysis::Trials() const {
  return internal::CatchAsStatus([&] {
    internal::RecordReader reader(dir_);
    std::vector<Trial> trials;
    internal::ForEachTrial(
        reader, [&](Trial&& trial) { trials.push_back(std::move(trial)); });
    return trials;
  });
}

ListOr<Trial> Analysis::FindTrials(const TrialQuery& query) const {
  return internal::CatchAsStatus([&] {
    internal::RecordReader reader(dir_);
    const auto frozen = reader.Freeze();
    std::vector<Trial> trials;
    internal::ForEachOf(reader, internal::SelectTrials(reader, query),
                        [&](Trial&& trial, const internal::TrialFields&) {
                          trials.push_back(std::move(trial));
                        });
    return trials;
  });
}

absl::Status Analysis::ReadLogs(
    TrialId trial, const std::function<void(std::string_view)>& take,
    bool follow) const {
  return internal::CatchAsStatus([&] {
           std::function<bool()> follows;
           if (follow) follows = [] { return true; };
           internal::ReadLogs(
               dir_, trial,
               [&](const std::filesystem::path&, std::string_view text) {
                 take(text);
               },
               follows);
           return true;
         })
      .status();
}

absl::StatusOr<std::string> Analysis::CommandLine(const Best& best) const {
  return internal::CatchAsStatus([&] {
    internal::RecordReader reader(dir_);
    return internal::CommandLineOf(reader, best).line;
  });
}

ListOr<Metrics> Analysis::Results(std::optional<TrialId> trial) const {
  return internal::CatchAsStatus([&] {
    internal::RecordReader reader(dir_);
    std::vector<Metrics> results;
    internal::ForEachRow(reader, trial, [&](Metrics&& row) {
      results.push_back(std::move(row));
    });
    return results;
  });
}

ListOr<Importance> Analysis::FindImportance() const {
  return internal::CatchAsStatus([&] {
    internal::RecordReader reader(dir_);
    return internal::FindImportance(reader);
  });
}

absl::StatusOr<Best> Analysis::FindBest(const Ranking& ranking) const {
  return internal::CatchAsStatus([&] {
    internal::RecordReader reader(dir_);
    return internal::FindBest(reader, ranking);
  });
}

ListOr<Best> Analysis::FindFront(Ranking::Scope scope, bool any_trial) const {
  return internal::CatchAsStatus([&] {
    internal::RecordReader reader(dir_);
    return internal::FindFront(reader, scope, any_trial);
  });
}

}  // namespace tune
