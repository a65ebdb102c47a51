#include "core/lost_work.h"

#include <fmt/format.h>

#include <string>

#include "base/text.h"

namespace tune::internal {
namespace {

int64_t UnsavedSteps(const TrialTable& trials, TrialId id) {
  return trials[id].sequence - trials.NewestRestorePoint(id).position.sequence;
}

}  // namespace

void RecordLostSteps(TrialId trial, Journal& journal) {
  const TrialTable& trials = journal.trials();
  const int64_t steps = UnsavedSteps(trials, trial);
  if (trials[trial].end || steps <= 0) return;
  journal.Record(StepsLost{
      trial, steps, trials.NewestRestorePoint(trial).position.iteration});
}

Notice NoticeOfWait(const std::vector<TrialId>& awaited,
                    const TrialTable& trials) {
  constexpr size_t kMostNamed = 5;
  Strings named;
  int64_t unsaved = 0;
  for (const TrialId id : awaited) {
    unsaved += UnsavedSteps(trials, id);
    if (named.size() < kMostNamed)
      named.push_back(
          fmt::format("trial {} to end step {}", id, trials[id].iteration + 1));
  }
  if (const int64_t more = std::ssize(awaited) - std::ssize(named); more > 0)
    named.push_back(
        fmt::format("and {} to end theirs", Count(more, "more trial")));
  return {fmt::format(
      "interrupted: waiting for {} and save. A second Ctrl-C gives up{}",
      Join(named),
      unsaved > 0 ? ", and with it " + Count(unsaved, "unsaved step") : "")};
}

Notice NoticeOf(const TrialWarning& warning, TrialId trial) {
  std::string text;
  switch (warning.kind) {
    case TrialWarning::Kind::kIgnoredCheckpoint:
      text =
          "was given a checkpoint, but reported or returned without having "
          "asked "
          "for it, so it trains from nothing. Load `checkpoint()` at the "
          "start, and go on from `iteration()`";
      break;
    case TrialWarning::Kind::kEndedUnsaved:
      text =
          "can save, but ended with no checkpoint of its last step. Report "
          "`done` there, with the save function, or set checkpoint.at_end to "
          "false. `done` ends a function before it returns: to keep its value, "
          "report a written folder there instead";
      break;
    case TrialWarning::Kind::kFinalSaveFailed:
      text = fmt::format(
          "has no checkpoint of its last step, as saving after its end failed: "
          "{}. Report `done` at that step to save there",
          warning.error);
      break;
  }
  return {fmt::format("trial {} {}. This is said for the first such trial only",
                      trial, text),
          trial};
}

}  // namespace tune::internal
