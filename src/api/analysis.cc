#include "tune/analysis.h"

#include "analysis/best.h"
#include "analysis/importance.h"
#include "analysis/queries.h"
#include "base/status.h"

namespace tune {

absl::StatusOr<Analysis> Analysis::Open(const std::filesystem::path& dir) {
  return internal::CatchAsStatus(
      [&] { return Analysis(internal::RecordReader(dir).dir()); });
}

absl::StatusOr<std::vector<Trial>> Analysis::Trials() const {
  return internal::CatchAsStatus([&] {
    internal::RecordReader reader(dir_);
    std::vector<Trial> trials;
    internal::ForEachTrial(
        reader, [&](Trial&& trial) { trials.push_back(std::move(trial)); });
    return trials;
  });
}

absl::StatusOr<std::vector<Metrics>> Analysis::Results(
    std::optional<TrialId> trial) const {
  return internal::CatchAsStatus([&] {
    internal::RecordReader reader(dir_);
    std::vector<Metrics> results;
    internal::ForEachRow(reader, trial, [&](Metrics&& row) {
      results.push_back(std::move(row));
    });
    return results;
  });
}

absl::StatusOr<std::vector<Importance>> Analysis::FindImportance() const {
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

absl::StatusOr<std::vector<Best>> Analysis::FindFront(
    Ranking::Scope scope) const {
  return internal::CatchAsStatus([&] {
    internal::RecordReader reader(dir_);
    return internal::FindFront(reader, scope);
  });
}

}  // namespace tune
