// The part of SimulatedWorker that outlives its head, as Worker does.
#include <algorithm>
#include <map>
#include <utility>

#include "rpc/translate.h"
#include "simulator/lib/simulated_worker.h"

namespace tune::internal::sim {

void SimulatedWorker::Outlive(HeadAccess access) {
  access_ = std::move(access);
  head_ = access_.head().value_or(-1);
  lease_.emplace(kNodeTimeoutS, world_.faults().outlive_s, world_.now());
  world_.At(world_.now(), [this] { Tick(); });
}

void SimulatedWorker::CutOff(double until) {
  for (double* time : {&cut_until_, &last_to_head_, &last_from_head_})
    *time = std::max(*time, until);
  node_.reaches_head = false;
}

void SimulatedWorker::Tick() {
  constexpr double kTickS = 0.5;
  node_.reaches_head = false;
  if (!dead_ && world_.now() >= cut_until_) Dial();
  if (!dead_) FollowLease();
  if (!dead_) world_.At(world_.now() + kTickS, [this] { Tick(); });
}

void SimulatedWorker::Dial() {
  const double now = world_.now();
  const std::optional<int> head = access_.head();
  if (!head) return lease_->OnRefused(now, now);
  if (*head == head_) {
    if (!access_.touch()) return Die();
    lease_->OnHeard(now, now);
    node_.reaches_head = true;
    for (; committed_ > 0; --committed_) unacknowledged_.pop_front();
    return SendBacklog();
  }
  if (!rejoin_) {
    head_ = -1;
    committed_ = 0;
    lease_->ForgetQuestion();
    rejoin_ = backlog_.Rewind(std::exchange(unacknowledged_, {}));
    return;
  }
  head_ = *head;
  link_is_broken_ = false;
  const wire::Rejoin rejoin = std::move(*rejoin_);
  rejoin_.reset();
  const std::optional<wire::Adopted> adopted = access_.rejoin(rejoin);
  // A head that dies in this turn sends nothing.
  if (access_.head() != head) return;
  if (!adopted) return Die();
  lease_->OnHeard(now, now);
  OnAdopted(*adopted);
}

void SimulatedWorker::OnAdopted(const wire::Adopted& adopted) {
  for (const AttemptId& id : backlog_.OnAdopted(adopted)) {
    attempts_.erase(id);
    std::erase_if(node_.spool,
                  [&](const auto& kept) { return kept.first.first == id; });
  }
  node_.reaches_head = true;
  SendBacklog();
}

void SimulatedWorker::FollowLease() {
  const Lease::State state = lease_->Check(world_.now());
  if (state == Lease::State::kExpired) return Die();
  node_.is_frozen = state == Lease::State::kLapsed;
  node_.is_headless = lease_->knows_head_is_gone();
  for (const auto& [id, attempt] : std::map(attempts_)) attempt->FollowNode();
  if (backlog_.awaits_adoption() || !lease_->TakeQuestion(world_.now())) return;
  ToHead([this] {
    world_.At(world_.Arrival(last_from_head_), [this, head = head_] {
      if (dead_ || !ArrivesFrom(head)) return;
      lease_->OnConfirmed();
      FollowLease();
    });
  });
}

void SimulatedWorker::SendBacklog() {
  while (const wire::Message* next = backlog_.Peek()) {
    const AttemptId id = IdOf(next->attempt());
    const int64_t index = next->saved().index();
    if (next->has_saved() && node_.spool.contains({id, index})) {
      if (!node_.reaches_head || access_.head() != head_) return;
      world_.AddShard(id, index, 1, node_.spool.extract({id, index}).mapped());
    }
    wire::Message message = unacknowledged_.emplace_back(backlog_.Take());
    ToHead([this, event = ToEvent(message).value()] {
      to_head_(event);
      if (access_.head() == head_) ++committed_;
    });
  }
}

void SimulatedWorker::ToHead(std::function<void()> deliver) {
  world_.At(world_.Arrival(last_to_head_),
            [this, head = head_, deliver = std::move(deliver)] {
              if (access_.head() == head && access_.touch()) deliver();
            });
}

// Of what a dead head had sent, only a first part arrives.
bool SimulatedWorker::ArrivesFrom(int head) {
  if (head != head_) return false;
  link_is_broken_ |= access_.head() != head && world_.Happens(0.5);
  return !link_is_broken_;
}

}  // namespace tune::internal::sim
