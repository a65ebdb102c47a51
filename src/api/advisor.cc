#include <memory>
#include <utility>

#include "base/status.h"
#include "head/advisor_run.h"
#include "tune/searcher.h"

namespace tune {

struct Advisor::State : internal::AdvisorRun {
  using AdvisorRun::AdvisorRun;
};

Advisor::Advisor(std::unique_ptr<State> state) : state_(std::move(state)) {}
Advisor::Advisor(Advisor&&) noexcept = default;
Advisor& Advisor::operator=(Advisor&&) noexcept = default;
Advisor::~Advisor() = default;

absl::StatusOr<Advisor> Advisor::Create(const nlohmann::json& settings) {
  return internal::CatchAsStatus(
      [&] { return Advisor(std::make_unique<State>(settings)); });
}

std::filesystem::path Advisor::dir() const { return state_->dir(); }

absl::StatusOr<Advisor::Suggestion> Advisor::Ask() {
  auto next = internal::CatchAsStatus([&] { return state_->Ask(); });
  if (!next.ok()) return next.status();
  if (*next) return std::move(**next);
  return absl::OutOfRangeError(state_->WhyNoSuggestion());
}

absl::StatusOr<int> Advisor::Repeat(TrialId trial) const {
  return internal::CatchAsStatus([&] { return state_->RepeatOf(trial); });
}

absl::Status Advisor::Tell(TrialId trial, const Metrics& metrics) {
  return internal::CatchAsStatus([&] {
           state_->Tell(trial, &metrics);
           return trial;
         })
      .status();
}

absl::Status Advisor::TellFailure(TrialId trial) {
  return internal::CatchAsStatus([&] {
           state_->Tell(trial, nullptr);
           return trial;
         })
      .status();
}

}  // namespace tune
