#include "simulator/lib/simulated_worker.h"

#include <algorithm>
#include <variant>

#include "rpc/translate.h"

namespace tune::internal::sim {

Deployment::Deployment(const Rules& rules, const Trainable& trainable)
    : trainable(trainable) {
  const auto sent = std::make_shared<wire::Experiment>();
  SetRules(rules, *sent);
  experiment = sent;
  if (rules.group) layout = GroupLayout(*rules.group, "", {});
}

void SimulatedWorker::Post(Command command, const Deployment& deployment) {
  world_.At(world_.Arrival(last_from_head_),
            [this, &deployment, head = head_,
             command = std::move(command)]() mutable {
              if (!dead_ && (!lease_ || ArrivesFrom(head)))
                Receive(std::move(command), deployment);
            });
}

void SimulatedWorker::Receive(Command command, const Deployment& deployment) {
  static const Host kHost{"simulated", "192.0.2.1"};
  const AttemptId id = command.attempt;
  wire::Message message =
      ToMessage(command, deployment.layout, [](NodeId) { return &kHost; });
  if (lease_) backlog_.OnCommand(message);
  auto* start = std::get_if<Start>(&command.what);
  if (start == nullptr) {
    if (const auto found = attempts_.find(id); found != attempts_.end())
      found->second->OnMessage(message);
    return;
  }
  for (const auto& [other, attempt] : attempts_) {
    Require(other.experiment != id.experiment || other.trial != id.trial ||
                (other.number == id.number && other.rank != id.rank),
            "a trial runs once at a time");
  }
  const auto send = [this, is_rank = !start->ranks.empty()](
                        wire::Message& sent) { Send(sent, is_rank); };
  const auto attempt = std::make_shared<SimulatedAttempt>(
      world_, node_, deployment.trainable, deployment.experiment, id,
      std::move(*start), std::move(message), send);
  attempts_[id] = attempt;
  CheckCapacity();
  attempt->Advance();
}

void SimulatedWorker::CheckCapacity() const {
  Bundle in_use;
  std::map<int, int64_t> by_card;
  for (const auto& [id, attempt] : attempts_) {
    const Grant& grant = attempt->grant();
    for (const auto& [name, amount] : grant.bundle) {
      Require((in_use[name] += amount) <= AmountOf(capacity_, name),
              "a node runs no more than it has room for");
    }
    for (const int card : grant.gpus) {
      Require((by_card[card] +=
               std::min(AmountOf(grant.bundle, "gpu"), kWhole)) <= kWhole,
              "no GPU is overbooked");
    }
  }
}

void SimulatedWorker::Send(wire::Message& message, bool is_rank) {
  if (lease_) {
    if (message.has_exited()) attempts_.erase(IdOf(message.attempt()));
    backlog_.Add(message);
    return SendBacklog();
  }
  Event event = ToEvent(message).value();
  if (message.has_exited()) attempts_.erase(event.attempt);
  // The real channel delivers each message once, which a group's barrier relies
  // on. The rest of the core is held to more than that.
  const double repeats = is_rank ? 0 : world_.faults().repeated_messages;
  if (repeats == 0) return Transmit(std::move(event));
  constexpr size_t kMostRepeated = 4;
  recently_sent_.push_back(event);
  if (recently_sent_.size() > kMostRepeated) recently_sent_.pop_front();
  Transmit(std::move(event));
  if (!world_.Happens(repeats)) return;
  for (const Event& again : recently_sent_) Transmit(again);
}

void SimulatedWorker::Transmit(Event event) {
  world_.At(world_.Arrival(last_to_head_),
            [this, event = std::move(event)] { to_head_(event); });
}

}  // namespace tune::internal::sim
