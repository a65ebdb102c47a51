#include "record/standing.h"

namespace tune::internal {

std::string EncodeStanding(const TrialSummary& trial) {
  Json standing;
  if (trial.violation) standing["violation"] = *trial.violation;
  if (trial.repeat) {
    const Pooled& pooled = trial.repeat->pooled;
    standing.update({{"first", trial.repeat->first},
                     {"index", trial.repeat->index},
                     {"count", pooled.count},
                     {"failed", pooled.failed},
                     {"mean", pooled.mean},
                     {"squares", pooled.squares},
                     {"most_violation", pooled.violation},
                     {"shown", pooled.shown},
                     {"may_win", pooled.may_win}});
  }
  return standing.is_null() ? "" : Dump(standing);
}

void DecodeStanding(const Json& standing, TrialSummary& trial) {
  const auto number = [&](const char* key) {
    return AsNumber(standing.at(key)).value();
  };
  if (standing.contains("violation")) trial.violation = number("violation");
  if (!standing.contains("first")) return;
  trial.repeat = Repeat{standing.at("first").get<TrialId>(),
                        standing.at("index").get<int>(),
                        {.count = standing.at("count").get<int>(),
                         .failed = standing.at("failed").get<int>(),
                         .mean = number("mean"),
                         .squares = number("squares"),
                         .violation = number("most_violation"),
                         .shown = standing.at("shown").get<TrialId>(),
                         .may_win = standing.at("may_win").get<bool>()}};
}

}  // namespace tune::internal
