#include "core/checkpoint_table.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace tune::internal {

void CheckpointTable::Add(const CheckpointSaved& saved) {
  kept_[saved.checkpoint.id] = {saved, arrivals_++};
  bytes_ += saved.checkpoint.bytes;
  changed_.insert(saved.checkpoint.id.trial);
}

void CheckpointTable::Drop(CheckpointId id) {
  const auto dropped = kept_.extract(id);
  if (dropped.empty()) return;
  bytes_ -= dropped.mapped().saved.checkpoint.bytes;
  pins_ -= dropped.mapped().pins;
}

const Checkpoint* CheckpointTable::Find(CheckpointId id) const {
  const auto found = kept_.find(id);
  return found == kept_.end() ? nullptr : &found->second.saved.checkpoint;
}

void CheckpointTable::Pin(CheckpointId id) {
  ++kept_.at(id).pins;
  ++pins_;
}

void CheckpointTable::Unpin(CheckpointId id) {
  const auto found = kept_.find(id);
  if (found == kept_.end()) return;
  --found->second.pins;
  --pins_;
  changed_.insert(id.trial);
}

bool CheckpointTable::IsNewest(CheckpointId id) const {
  const auto next = kept_.upper_bound(id);
  return next == kept_.end() || next->first.trial != id.trial;
}

std::vector<const CheckpointTable::Kept*> CheckpointTable::Ranked(
    TrialId trial, const CheckpointRules& rules) const {
  std::vector<const Kept*> ranked;
  for (auto kept = kept_.lower_bound({trial, 0});
       kept != kept_.end() && kept->first.trial == trial; ++kept) {
    ranked.push_back(&kept->second);
  }
  std::ranges::sort(ranked, std::greater(), [&](const Kept* kept) {
    const double score =
        rules.score.empty() ? NAN : kept->saved.score.value_or(NAN);
    if (std::isnan(score)) return std::tuple(false, 0.0, kept->order);
    return std::tuple(true, rules.order == Mode::kMax ? score : -score,
                      kept->order);
  });
  return ranked;
}

std::vector<CheckpointId> CheckpointTable::TakeSurplus(
    const CheckpointRules& rules) {
  std::vector<CheckpointId> surplus;
  for (const TrialId trial : std::exchange(changed_, {})) {
    if (!rules.keep) break;
    const std::vector<const Kept*> ranked = Ranked(trial, rules);
    for (size_t rank = *rules.keep; rank < ranked.size(); ++rank) {
      const CheckpointId id = ranked[rank]->saved.checkpoint.id;
      if (ranked[rank]->pins == 0 && !IsNewest(id)) surplus.push_back(id);
    }
  }
  return surplus;
}

std::vector<CheckpointId> CheckpointTable::OverBudget(
    const CheckpointRules& rules, std::optional<TrialId> best_trial) const {
  int64_t excess = bytes_ - rules.disk_budget.value_or(bytes_);
  if (excess <= 0) return {};
  const auto of_best =
      best_trial ? Ranked(*best_trial, rules) : std::vector<const Kept*>();
  std::vector<const Kept*> candidates;
  for (const auto& [id, kept] : kept_) {
    const bool spared =
        id.trial == best_trial && (IsNewest(id) || &kept == of_best.front());
    if (kept.pins == 0 && !spared) candidates.push_back(&kept);
  }
  std::ranges::sort(candidates, {}, [&](const Kept* kept) {
    return std::pair(IsNewest(kept->saved.checkpoint.id), kept->order);
  });
  std::vector<CheckpointId> victims;
  for (const Kept* kept : candidates) {
    if (excess <= 0) break;
    victims.push_back(kept->saved.checkpoint.id);
    excess -= kept->saved.checkpoint.bytes;
  }
  return victims;
}

}  // namespace tune::internal
