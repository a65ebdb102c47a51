#include "core/leaderboard.h"

#include <algorithm>

namespace tune::internal {

void Leaderboard::Add(const RankKey& key, const Losses& losses) {
  if (!key.unscored) ranking_.insert(key);
  if (losses.empty()) return;
  candidates_[key.trial] = {key.Tier(), losses};
  // An earlier result may have had every objective.
  candidates_[key.trial].tier.unscored = false;
  if (front_) OfferToFront(key.trial);
}

void Leaderboard::Remove(const RankKey& key) {
  ranking_.erase(key);
  candidates_.erase(key.trial);
  if (front_ && front_->contains(key.trial)) front_.reset();
}

void Leaderboard::OfferToFront(TrialId trial) const {
  const auto beats = [&](TrialId one, TrialId other) {
    const Candidate& a = candidates_.at(one);
    const Candidate& b = candidates_.at(other);
    return a.tier == b.tier ? Dominates(a.losses, b.losses) : a.tier < b.tier;
  };
  if (std::ranges::any_of(*front_,
                          [&](TrialId member) { return beats(member, trial); }))
    return;
  std::erase_if(*front_, [&](TrialId member) { return beats(trial, member); });
  front_->insert(trial);
}

std::optional<TrialId> Leaderboard::Best() const {
  if (ranking_.empty()) return std::nullopt;
  return ranking_.begin()->trial;
}

std::optional<RankKey> Leaderboard::BestKey() const {
  if (ranking_.empty()) return std::nullopt;
  return *ranking_.begin();
}

std::set<TrialId> Leaderboard::Winners() const {
  if (!front_) {
    front_.emplace();
    for (const auto& [trial, candidate] : candidates_) OfferToFront(trial);
  }
  std::set<TrialId> winners = *front_;
  if (const auto best = Best()) winners.insert(*best);
  return winners;
}

}  // namespace tune::internal
