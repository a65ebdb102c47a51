#include <algorithm>

#include "base/error.h"
#include "model/pareto.h"
#include "record/reader.h"
#include "spec/source_rows.h"

namespace tune::internal {
namespace {

SourceRow::State SourceStateOf(std::optional<EndCause> end) {
  using State = SourceRow::State;
  if (!end || end == EndCause::kAborted || end == EndCause::kCutShort ||
      end == EndCause::kStoppedByUser)
    return State::kUnfinished;
  if (end == EndCause::kFailed) return State::kFailed;
  return EndedByOf(*end) == EndedBy::kScheduler ? State::kCutEarly
                                                : State::kFinished;
}

}  // namespace

SourceRows ReadExperimentRows(const Path& dir, const Study& study) {
  RecordReader reader(dir);
  const auto frozen = reader.Freeze();
  const Study theirs = reader.ReadStudy();
  std::vector<TrialSummary> trials;
  reader.ReadTrials(
      [&](TrialSummary&& trial) { trials.push_back(std::move(trial)); });
  SourceRows source;
  source.rows.reserve(trials.size());
  for (const TrialSummary& trial : trials) {
    source.rows.push_back(
        {.state = SourceStateOf(trial.end),
         .config = *trial.config,
         .breaks_constraints = trial.violation.value_or(0) != 0});
  }

  // Whether any trial has reported it.
  const auto add = [&](const Objective& objective) {
    bool any = false;
    for (size_t i = 0; i < trials.size(); ++i) {
      const TrialSummary& trial = trials[i];
      std::optional<double> value = trial.objective;
      if (objective.metric != theirs.metric) {
        const auto result = reader.ResultUpTo(
            trial.id, trial.objective ? trial.objective_sequence : INT64_MAX);
        value = result ? result->Number(objective.metric) : std::nullopt;
      }
      any |= value.has_value();
      if (value && objective.mode == Mode::kMax) value = -*value;
      source.rows[i].losses.push_back(value);
    }
    return any;
  };
  for (const Objective& objective : ObjectivesOf(study)) {
    if (add(objective) || objective.metric == theirs.metric) continue;
    if (!study.further_objectives.empty() ||
        !theirs.further_objectives.empty() || theirs.metric.empty())
      throw InputError("none of its trials reports " + Quote(objective.metric));
    for (SourceRow& row : source.rows) row.losses.clear();
    add({theirs.metric, theirs.mode});
    source.stand_ins = {theirs.metric};
  }
  return source;
}

}  // namespace tune::internal
