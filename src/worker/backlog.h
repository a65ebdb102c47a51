#ifndef TUNE_WORKER_BACKLOG_H_
#define TUNE_WORKER_BACKLOG_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "model/types.h"
#include "wire.pb.h"

namespace tune::internal {

// What a worker that outlives its head owes to the next one: the messages that
// no head has acknowledged, and a recap of each attempt until a head has
// recorded its end. All messages pass through it, in both directions. It does
// no I/O, and is not thread-safe.
class Backlog {
 public:
  // Call for each of the head's messages.
  void OnCommand(const wire::Message& message);
  // Queues a message for the head.
  void Add(wire::Message message);

  // The next to send; null if there is none, or if no head has adopted this
  // worker since Rewind.
  const wire::Message* Peek() const;
  wire::Message Take();
  // Add takes messages regardless; trials are held back while this is false.
  bool has_room() const { return bytes_ < kCapacity; }

  // The head is gone. Takes back what it had not acknowledged, and returns what
  // to tell the next, without the experiments.
  wire::Rejoin Rewind(std::deque<wire::Message> unacknowledged);
  // Whether there is an attempt whose end no head has recorded.
  bool has_attempts() const { return !attempts_.empty(); }
  bool awaits_adoption() const { return awaits_adoption_; }
  // Forgets the attempts that are not named, and returns them.
  std::set<AttemptId> OnAdopted(const wire::Adopted& adopted);

 private:
  static constexpr size_t kCapacity = 4 << 20;

  // What is remembered of an attempt.
  struct Memory {
    wire::Recap recap;  // Without its events.
    // The newest of each kind, and of each shared value.
    std::map<std::pair<int, std::string>, wire::Message> events;
    int64_t reported_sequence = 0;
    int64_t saved_index = 0;
    bool is_rank = false;
    bool awaits_resources = false;
  };

  void Remember(const wire::Message& message);
  // Whether the next head has no use for it, or learns it from the recaps.
  bool IsOutdatedByRewind(const wire::Message& message) const;
  void CountBytes();

  std::map<AttemptId, Memory> attempts_;
  std::deque<wire::Message> messages_;
  size_t bytes_ = 0;
  uint64_t outputs_ = 0;
  bool awaits_adoption_ = false;
};

}  // namespace tune::internal

#endif  // TUNE_WORKER_BACKLOG_H_
