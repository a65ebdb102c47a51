#include "model/ranking.h"

#include <array>
#include <cmath>
#include <utility>

namespace tune::internal {

EndedBy EndedByOf(EndCause cause) {
  switch (cause) {
    case EndCause::kCompleted:
      return EndedBy::kFinished;
    case EndCause::kBound:
    case EndCause::kStoppedAtBound:
    case EndCause::kCutShort:
    case EndCause::kAborted:
      return EndedBy::kBound;
    case EndCause::kStopped:
    case EndCause::kLeftPaused:
      return EndedBy::kScheduler;
    case EndCause::kStoppedByUser:
      return EndedBy::kUser;
    case EndCause::kFailed:
      break;
  }
  return EndedBy::kError;
}

const char* EndedByName(EndedBy ended_by) {
  constexpr std::array kNames = {"finished", "bound", "scheduler", "user",
                                 "error"};
  return kNames.at(static_cast<size_t>(ended_by));
}

bool MayWin(std::optional<EndCause> end) {
  return !end || (EndedByOf(*end) != EndedBy::kScheduler &&
                  EndedByOf(*end) != EndedBy::kError);
}

RankKey RankKey::Of(const Study& study, TrialId trial,
                    std::optional<double> value, std::optional<EndCause> end) {
  if (!value || std::isnan(*value)) return {.unscored = true, .trial = trial};
  return {
      .fallback = !MayWin(end), .loss = -study.Score(*value), .trial = trial};
}

std::optional<double> ValueOf(const TrialSummary& trial) {
  if (trial.repeat && trial.repeat->pooled.count > 0)
    return trial.repeat->pooled.mean;
  return trial.objective;
}

RankKey RankKey::Of(const Study& study, const TrialSummary& trial,
                    bool any_trial) {
  RankKey key = Of(study, trial.id, trial.objective, trial.end);
  if (trial.repeat && trial.repeat->pooled.count > 0) {
    key = Of(study, trial.repeat->pooled);
    key.is_further_repeat = std::exchange(key.trial, trial.id) != trial.id;
  } else if (!key.unscored) {
    key.violation = trial.violation.value_or(0);
    key.breaks = key.violation > 0;
    key.fallback |= trial.repeat.has_value();
  }
  key.fallback &= !any_trial;
  return key;
}

RankKey RankKey::Of(const Study& study, const Pooled& pooled) {
  if (pooled.count == 0 || std::isnan(pooled.mean))
    return {.unscored = true, .trial = pooled.shown};
  return {.breaks = pooled.violation > 0,
          .fallback = !pooled.may_win,
          .violation = pooled.violation,
          .loss = -study.Score(pooled.mean),
          .trial = pooled.shown};
}

}  // namespace tune::internal
