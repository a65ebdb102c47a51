#include "model/ranking.h"

#include <array>
#include <cmath>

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

}  // namespace tune::internal
