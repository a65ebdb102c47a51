#include "api/earlier_runs.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <variant>

namespace tune::internal {
namespace {

// Whether it is what Trainer::Start submits.
bool OnlyStartsWorkers(const TrainerTask& task) {
  return task.function.empty() &&
         (task.command.empty() || task.command == Strings{"true"});
}

}  // namespace

EarlierRuns::EarlierRuns(RecordReader& reader) {
  std::vector<PastRun> runs;
  TrialId start = 0;
  reader.ReadFacts(0, reader.LastId(), [&](double /*time*/, Entry&& entry) {
    const auto* created = std::get_if<TrialCreated>(&entry);
    if (created == nullptr || !created->task) return;
    if (OnlyStartsWorkers(*created->task)) {
      start = created->trial;
    } else {
      runs.push_back({created->trial, start, created->config, *created->task});
    }
  });

  std::vector<PastRun> finished;
  for (PastRun& run : runs) {
    last_ = run.trial;
    const std::optional<TrialSummary> trial = reader.FindTrial(run.trial);
    if (!trial || trial->status == TrialStatus::kError) continue;
    for (const CheckpointSaved& saved : reader.ReadCheckpoints(run.trial))
      run.checkpoints.push_back(saved.checkpoint.digest);
    (trial->status == TrialStatus::kTerminated ? finished : unfinished_)
        .push_back(std::move(run));
  }
  if (unfinished_.empty() || unfinished_.back().trial != last_) return;

  // Follows `start_from` back to the run with which the chain began.
  const PastRun* first = &unfinished_.back();
  for (size_t i = finished.size(); i-- > 0;) {
    if (std::ranges::count(finished[i].checkpoints, first->task.start_from) > 0)
      first = &finished[i];
  }
  if (first->trial == last_) return;
  // Its program's other runs may have decided which checkpoint was passed on.
  for (const PastRun& run : finished) {
    if (run.trial > first->start) stand_ins_.push_back(run);
  }
}

EarlierRuns::Match EarlierRuns::Ask(const Config& config,
                                    const TrainerTask& task) {
  const auto is_same = [&](const PastRun& run) {
    return *run.config == config && run.task == task;
  };
  if (const auto run = std::ranges::find_if(stand_ins_, is_same);
      run != stand_ins_.end()) {
    const TrialId trial = run->trial;
    stand_ins_.erase(run);
    return {trial,
            fmt::format("this run has finished before, as trial {}, and is not "
                        "trained again, so that the unfinished trial {} can go "
                        "on. To train anew, give the trainer another `name`",
                        trial, last_)};
  }
  if (const auto run = std::ranges::find_if(unfinished_, is_same);
      run != unfinished_.end()) {
    if (run->trial == last_) stand_ins_.clear();
    unfinished_.erase(run);
    return {};
  }
  for (const PastRun& run : unfinished_) {
    TrainerTask from_its_start = task;
    from_its_start.start_from = run.task.start_from;
    if (run.checkpoints.empty() || *run.config != config ||
        run.task != from_its_start)
      continue;
    return {std::nullopt,
            fmt::format("this run starts anew, and does not go on with the "
                        "unfinished trial {}, whose `start_from` was different",
                        run.trial)};
  }
  return {};
}

Strings EarlierRuns::WarnOfUnasked() const {
  Strings warnings;
  for (const PastRun& run : unfinished_) {
    if (run.checkpoints.empty()) continue;
    warnings.push_back(fmt::format(
        "trial {} stays unfinished, with its checkpoint. It goes on when a run "
        "has the same function, config and `start_from`",
        run.trial));
  }
  return warnings;
}

}  // namespace tune::internal
