// The part of GroupRelay that takes over a group from an earlier head.
//
// That head committed a step before it answered any rank. So each reporting
// rank is at the last recorded step, with or without its answer, or has
// reported the next.
#include <algorithm>
#include <span>
#include <vector>

#include "core/group_relay.h"

namespace tune::internal {

std::optional<Reported> GroupRelay::Restore(const std::vector<Recap>& recaps,
                                            int64_t next_checkpoint) {
  // Ranks may have timed out on each other while they waited for a head.
  OnSuspension();
  std::optional<Reported> step =
      RestoreStep(std::span(recaps).first(reporters_), next_checkpoint);
  if (std::ranges::any_of(recaps, &Recap::is_halting))
    OnCommand(Halt{.save = true});
  const int64_t next_step = last_.sequence + 1;
  const bool owes_go = std::ranges::any_of(recaps, &Recap::awaits_go);
  for (int rank = 0; rank < size(); ++rank) {
    const Recap& recap = recaps[rank];
    if (recap.ready && owes_go) OnEvent(rank, *recap.ready);
    for (const Shared& shared : recap.shared) OnEvent(rank, shared);
    if (recap.report && recap.IsAt(next_step) && !recap.HasAnswerTo(next_step))
      OnEvent(rank, *recap.report);
    if (recap.usage) OnEvent(rank, *recap.usage);
    if (recap.returned) OnEvent(rank, *recap.returned);
    if (recap.saved_at_end) OnEvent(rank, *recap.saved_at_end);
  }
  for (int rank = 0; rank < size(); ++rank) {
    if (const auto& exited = recaps[rank].exited) OnEvent(rank, *exited);
  }
  return step;
}

std::optional<Reported> GroupRelay::RestoreStep(std::span<const Recap> recaps,
                                                int64_t next_checkpoint) {
  const int64_t sequence = last_.sequence;
  const auto is_there = [&](const Recap& one) { return one.IsAt(sequence); };
  std::optional<Reported> step =
      is_there(recaps[0]) ? recaps[0].report : std::nullopt;
  const auto answered = std::ranges::find_if(
      recaps, [&](const Recap& one) { return one.HasAnswerTo(sequence); });
  if (answered != recaps.end()) {
    RepeatAnswer(recaps, answered->answer.value_or(Answer()), next_checkpoint);
    if (step) step->waits = false;
    return step;
  }
  if (!step || !std::ranges::all_of(recaps, is_there)) return std::nullopt;
  for (const Recap& one : recaps)
    step->saves |= one.report && one.report->offer == SaveOffer::kFolder;
  step->waits = !step->last;
  if (step->last) {
    AnswerAll(step->saves, true);
  } else {
    asked_ = step;
  }
  return step;
}

// Some rank has acted on the answer, so the others must get the same.
void GroupRelay::RepeatAnswer(std::span<const Recap> recaps,
                              const Answer& answer, int64_t next_checkpoint) {
  const int64_t sequence = last_.sequence;
  const auto shard_of = [&](int rank) -> const Checkpoint* {
    const std::optional<Saved>& saved = recaps[rank].saved;
    return saved && saved->checkpoint.position.sequence == sequence
               ? &saved->checkpoint
               : nullptr;
  };
  bool is_recorded = false;
  for (int rank = 0; rank < reporters_; ++rank) {
    if (recaps[rank].IsAt(sequence) && !recaps[rank].HasAnswerTo(sequence))
      Send(rank, answer);
    const Checkpoint* shard = shard_of(rank);
    is_recorded |= shard != nullptr && shard->id.index < next_checkpoint;
  }
  saves_automatically_ = answer.automatic;
  leaves_once_saved_ = told_to_leave_ = answer.leave;
  if (answer.save && !is_recorded) {
    saving_.emplace();
    for (int rank = 0; rank < reporters_; ++rank)
      ranks_[rank].owes_shard = true;
    for (int rank = 0; rank < reporters_; ++rank) {
      if (const Checkpoint* shard = shard_of(rank)) OnShard(rank, *shard);
    }
  } else if (answer.leave) {
    Release();
  } else {
    for (int rank = 0; rank < reporters_; ++rank) {
      if (const Checkpoint* shard = shard_of(rank);
          shard != nullptr && recaps[rank].awaits_durable)
        Send(rank, Durable{shard->id.index});
    }
  }
}

}  // namespace tune::internal
