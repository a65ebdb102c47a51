#include "worker/backlog.h"

#include <algorithm>
#include <iterator>

#include "rpc/channel.h"
#include "rpc/translate.h"

namespace tune::internal {
namespace {

// Whether a recap holds the newest of the message's kind.
bool IsRecapped(const wire::Message& message) {
  return message.has_ready() || message.has_shared() ||
         message.has_reported() || message.has_saved() || message.has_usage() ||
         message.has_exited();
}

bool IsFinal(const wire::Checkpoint& saved) {
  return saved.occasion() == wire::Checkpoint::FINAL;
}

// Tells apart those of one kind that a recap holds side by side.
std::string VariantOf(const wire::Message& message) {
  if (message.has_shared()) return message.shared().name();
  const bool ends =
      IsFinal(message.saved()) || !message.reported().value_json().empty();
  return ends ? "at the end" : "";
}

}  // namespace

void Backlog::OnCommand(const wire::Message& message) {
  const AttemptId id = IdOf(message.attempt());
  if (message.has_start()) {
    Memory& memory = attempts_[id];
    *memory.recap.mutable_attempt() = message.attempt();
    memory.is_rank = message.start().has_rank_info();
    memory.recap.set_awaits_go(memory.is_rank);
    return;
  }
  const auto found = attempts_.find(id);
  if (found == attempts_.end()) return;
  Memory& memory = found->second;
  if (message.has_go()) {
    memory.recap.set_awaits_go(false);
  } else if (message.has_answer()) {
    *memory.recap.mutable_answer() = message.answer();
    memory.recap.set_answered_sequence(memory.reported_sequence);
  } else if (message.has_durable()) {
    if (message.durable().index() == memory.saved_index)
      memory.recap.set_awaits_durable(false);
  } else if (message.has_halt()) {
    if (message.halt().save()) memory.recap.set_is_halting(true);
  } else if (message.has_available_resources()) {
    memory.awaits_resources = false;
  } else if (message.has_forget()) {
    attempts_.erase(found);
  }
}

void Backlog::Remember(const wire::Message& message) {
  const auto found = attempts_.find(IdOf(message.attempt()));
  if (found == attempts_.end()) return;
  Memory& memory = found->second;
  memory.awaits_resources |= message.has_ask_resources();
  if (!IsRecapped(message)) return;
  const std::string variant = VariantOf(message);
  memory.events[{message.what_case(), variant}] = message;
  if (message.has_reported() && variant.empty())
    memory.reported_sequence = message.reported().sequence();
  if (message.has_saved() && !IsFinal(message.saved())) {
    memory.saved_index = message.saved().index();
    memory.recap.set_awaits_durable(true);
  }
}

void Backlog::Add(wire::Message message) {
  if (message.has_output()) message.mutable_output()->set_serial(++outputs_);
  Remember(message);
  bytes_ += MemorySizeOf(message);
  messages_.push_back(std::move(message));
}

const wire::Message* Backlog::Peek() const {
  return awaits_adoption_ || messages_.empty() ? nullptr : &messages_.front();
}

wire::Message Backlog::Take() {
  wire::Message message = std::move(messages_.front());
  messages_.pop_front();
  bytes_ -= MemorySizeOf(message);
  return message;
}

bool Backlog::IsOutdatedByRewind(const wire::Message& message) const {
  if (!message.has_attempt()) return !message.has_node_warning();
  const auto found = attempts_.find(IdOf(message.attempt()));
  // A group's barrier must get each event once.
  return found == attempts_.end() || message.has_ask_resources() ||
         (found->second.is_rank && IsRecapped(message));
}

wire::Rejoin Backlog::Rewind(std::deque<wire::Message> unacknowledged) {
  awaits_adoption_ = true;
  std::ranges::move(messages_, std::back_inserter(unacknowledged));
  messages_ = std::move(unacknowledged);
  std::erase_if(messages_, [&](const wire::Message& message) {
    return IsOutdatedByRewind(message);
  });
  std::map<AttemptId, int64_t> first_resent;
  for (const wire::Message& message : messages_) {
    if (message.has_reported())
      first_resent.emplace(IdOf(message.attempt()),
                           message.reported().sequence());
  }
  wire::Rejoin rejoin;
  for (const auto& [id, memory] : attempts_) {
    wire::Recap& recap = *rejoin.add_recaps() = memory.recap;
    for (const auto& [kind, event] : memory.events) *recap.add_events() = event;
    // A rank's last report counts as sent again.
    first_resent.emplace(id,
                         memory.reported_sequence + (memory.is_rank ? 0 : 1));
    recap.set_acknowledged_sequence(first_resent.at(id) - 1);
    if (memory.awaits_resources)
      messages_.emplace_back(MessageFor(id)).mutable_ask_resources();
  }
  CountBytes();
  return rejoin;
}

std::set<AttemptId> Backlog::OnAdopted(const wire::Adopted& adopted) {
  awaits_adoption_ = false;
  std::set<AttemptId> refused;
  for (const auto& [id, memory] : attempts_) refused.insert(id);
  for (const wire::AttemptKey& key : adopted.attempts())
    refused.erase(IdOf(key));
  for (const AttemptId& id : refused) attempts_.erase(id);
  std::erase_if(messages_, [&](const wire::Message& message) {
    return (message.has_attempt() &&
            !attempts_.contains(IdOf(message.attempt()))) ||
           (message.has_output() &&
            message.output().serial() <= adopted.written_output());
  });
  CountBytes();
  return refused;
}

void Backlog::CountBytes() {
  bytes_ = 0;
  for (const wire::Message& message : messages_)
    bytes_ += MemorySizeOf(message);
}

}  // namespace tune::internal
