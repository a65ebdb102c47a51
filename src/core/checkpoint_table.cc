#include "core/checkpoint_table.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <tuple>

namespace tune::internal {

void CheckpointTable::Add(const CheckpointSaved& saved) {
  kept_[saved.checkpoint.id] = {saved, arrivals_++};
  bytes_ += saved.checkpoint.bytes;
  if (saved.automatic) automatic_.insert(saved.checkpoint.id);
  changed_.insert(saved.checkpoint.id.trial);
  Reindex(saved.checkpoint.id);
  ReindexPredecessor(saved.checkpoint.id);
}

void CheckpointTable::Drop(CheckpointId id) {
  const auto dropped = kept_.extract(id);
  if (dropped.empty()) return;
  automatic_.erase(id);
  bytes_ -= dropped.mapped().saved.checkpoint.bytes;
  pins_ -= dropped.mapped().pins;
  for (const bool newest : {false, true})
    unpinned_.erase({newest, dropped.mapped().order});
  ReindexPredecessor(id);
}

void CheckpointTable::MakeRegular(CheckpointId id) {
  automatic_.erase(id);
  changed_.insert(id.trial);
  Reindex(id);
  ReindexPredecessor(id);
}

void CheckpointTable::Reindex(CheckpointId id) {
  const Kept& kept = kept_.at(id);
  for (const bool newest : {false, true}) unpinned_.erase({newest, kept.order});
  if (kept.pins == 0 && !IsAutomatic(id))
    unpinned_[{IsNewest(id), kept.order}] = id;
}

void CheckpointTable::ReindexPredecessor(CheckpointId id) {
  for (auto kept = kept_.lower_bound(id); kept != kept_.begin();) {
    --kept;
    if (kept->first.trial != id.trial) return;
    if (!IsAutomatic(kept->first)) return Reindex(kept->first);
  }
}

const Checkpoint* CheckpointTable::Find(CheckpointId id) const {
  const auto found = kept_.find(id);
  return found == kept_.end() ? nullptr : &found->second.saved.checkpoint;
}

void CheckpointTable::Pin(CheckpointId id) {
  ++kept_.at(id).pins;
  ++pins_;
  Reindex(id);
}

void CheckpointTable::Unpin(CheckpointId id) {
  const auto found = kept_.find(id);
  if (found == kept_.end()) return;
  --found->second.pins;
  --pins_;
  Reindex(id);
  changed_.insert(id.trial);
}

bool CheckpointTable::IsNewest(CheckpointId id) const {
  for (auto next = kept_.upper_bound(id);
       next != kept_.end() && next->first.trial == id.trial; ++next) {
    if (!IsAutomatic(next->first)) return false;
  }
  return true;
}

std::vector<CheckpointId> CheckpointTable::AutomaticOf(TrialId trial) const {
  return {automatic_.lower_bound({trial, 0}),
          automatic_.lower_bound({trial + 1, 0})};
}

std::vector<const CheckpointTable::Kept*> CheckpointTable::Ranked(
    TrialId trial, const CheckpointRules& rules) const {
  std::vector<const Kept*> ranked;
  for (auto kept = kept_.lower_bound({trial, 0});
       kept != kept_.end() && kept->first.trial == trial; ++kept) {
    if (!IsAutomatic(kept->first)) ranked.push_back(&kept->second);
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
    const std::vector<CheckpointId> automatic = AutomaticOf(trial);
    for (const CheckpointId id : automatic) {
      if (kept_.at(id).pins == 0 && (id != automatic.back() || !IsNewest(id)))
        surplus.push_back(id);
    }
    if (!rules.keep) continue;
    const std::vector<const Kept*> ranked = Ranked(trial, rules);
    // A misspelt `score` must not cost the best checkpoint.
    if (!rules.score.empty() &&
        std::ranges::none_of(ranked, [](const Kept* kept) {
          return kept->saved.score.has_value();
        }))
      continue;
    for (size_t rank = *rules.keep; rank < ranked.size(); ++rank) {
      const CheckpointId id = ranked[rank]->saved.checkpoint.id;
      if (ranked[rank]->pins == 0 && !IsNewest(id)) surplus.push_back(id);
    }
  }
  return surplus;
}

void CheckpointTable::AddNewestAndBest(TrialId trial,
                                       const CheckpointRules& rules,
                                       std::set<CheckpointId>& spared) const {
  const std::vector<const Kept*> ranked = Ranked(trial, rules);
  for (const Kept* kept : ranked) {
    const CheckpointId id = kept->saved.checkpoint.id;
    if (kept == ranked.front() || IsNewest(id)) spared.insert(id);
  }
  for (const CheckpointId id : AutomaticOf(trial)) spared.insert(id);
}

std::vector<CheckpointId> CheckpointTable::PickVictims(
    int64_t budget,
    const std::function<bool(const Checkpoint&)>& spared) const {
  std::vector<CheckpointId> victims;
  int64_t excess = bytes_ - budget;
  int64_t staying = 0;
  for (const CheckpointId id : automatic_) {
    const Checkpoint& checkpoint = *Find(id);
    if (excess > 0 && kept_.at(id).pins == 0 && !spared(checkpoint)) {
      victims.push_back(id);
      excess -= checkpoint.bytes;
    } else {
      staying += checkpoint.bytes;
    }
  }
  // No regular checkpoint goes to make room for an automatic one.
  excess -= staying;
  for (const auto& [order, id] : unpinned_) {
    if (excess <= 0) break;
    if (spared(*Find(id))) continue;
    victims.push_back(id);
    excess -= Find(id)->bytes;
  }
  return victims;
}

}  // namespace tune::internal
