#include "core/requests.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "base/error.h"
#include "core/actions.h"
#include "model/memory_limit.h"

namespace tune::internal {

PlacementGroup Requests::BaseOf(TrialId id) const {
  const TrialTable& trials = journal_.trials();
  PlacementGroup request =
      trials[id].request
          ? *trials[id].request
          : rules_.resources.For(*trials.NewestRestorePoint(id).config);
  RequireMemoryToEnforce(rules_, request);
  return request;
}

PlacementGroup Requests::NextOf(TrialId id) const {
  const std::optional<PlacementGroup>& resized = journal_.trials()[id].resized;
  return resized && CouldHold(*resized) ? *resized : BaseOf(id);
}

PlacementGroup Requests::GroupOf(TrialId id) const {
  const TrialState& trial = journal_.trials()[id];
  if (trial.deferred && trial.deferred->group) return *trial.deferred->group;
  return trial.is_training() ? held_.at(id) : NextOf(id);
}

int64_t Requests::UncreatedTrials() const {
  if (exhausted_) return 0;
  constexpr int64_t kNoLimit = std::numeric_limits<int64_t>::max();
  const TrialTable& trials = journal_.trials();
  const int64_t under_way =
      trials.Count(TrialStatus::kPending) + trials.Count(TrialStatus::kRunning);
  return std::max<int64_t>(
      0, std::min(rules_.trial_count.value_or(kNoLimit) - trials.configs(),
                  rules_.max_concurrent_trials.value_or(kNoLimit) - under_way));
}

bool Requests::BasesDiffer() const {
  return rules_.computed_requests || !rules_.resources.paths().empty();
}

bool Requests::Admit(const Action& resize) {
  CheckExists(journal_.trials(), resize.trial);
  const PlacementGroup group = CallUserCode("the scheduler", [&] {
    return ReadPlacementGroup(Field(resize.resources, "resources"));
  });
  const PlacementGroup current = GroupOf(resize.trial);
  if (group == current) return false;
  if (CouldHold(group)) return true;
  if (refused_.insert(group).second) {
    journal_.Record(
        Notice{fmt::format("trial {} keeps {}: to be resized, {}", resize.trial,
                           Describe(current), ledger_.ExplainMisfit(group)),
               resize.trial});
  }
  return false;
}

void Requests::Hold(TrialId id, PlacementGroup group) {
  for (const auto& [name, amount] : TotalOf(group)) holdings_[name] += amount;
  held_[id] = std::move(group);
}

void Requests::Release(TrialId id) {
  for (const auto& [name, amount] : TotalOf(held_.at(id)))
    holdings_[name] -= amount;
  held_.erase(id);
}

}  // namespace tune::internal
