#include "core/failed_start.h"

#include <fmt/format.h>

namespace tune::internal {

void FailedStart::OnCreated(TrialId trial) {
  if (!first_) first_ = trial;
  if (NextDistantTrial()) ++distant_trials_;
}

void FailedStart::OnFailed(TrialId trial, const std::string& kind,
                           const std::string& error) {
  if (failed_++ == 0) {
    kind_ = kind;
    cause_ = error.substr(0, error.find('\n'));
  }
  if (kind.empty() || kind != kind_) TurnOff();
  if (IsAmongFirst(trial)) ++first_failed_;
}

void FailedStart::OnReopened(TrialId trial) {
  if (first_ && trial >= *first_) --failed_;
  if (IsAmongFirst(trial)) --first_failed_;
}

std::optional<int> FailedStart::NextDistantTrial() const {
  return is_suspected() && distant_trials_ < kDistantTrials
             ? std::optional(distant_trials_)
             : std::nullopt;
}

std::string FailedStart::Explain() const {
  return fmt::format(
      "its first {} trials all failed in the same way, before any report. Mend "
      "the cause and add --retry-failed (the option `retry_failed` in Python "
      "and C++), or set failure.max_failed_trials to go on regardless.\nThe "
      "cause: {}",
      failed_, cause_);
}

}  // namespace tune::internal
