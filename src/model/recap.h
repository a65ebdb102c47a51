#ifndef TUNE_MODEL_RECAP_H_
#define TUNE_MODEL_RECAP_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "model/messages.h"

namespace tune::internal {

// Where an attempt, or one rank of it, stands, as its worker tells a head that
// has not seen it before. It holds what the last head may have known only in
// memory, and which of that head's commands arrived.
struct Recap {
  AttemptId attempt;
  // The worker can no longer send the results up to this one.
  int64_t acknowledged_sequence = 0;

  // The newest event of each kind, whether or not a head has had it.
  std::optional<Ready> ready = std::nullopt;
  std::vector<Shared> shared = {};
  std::optional<Reported> report = std::nullopt;
  std::optional<Reported> returned = std::nullopt;  // A rank's value.
  std::optional<Saved> saved = std::nullopt;
  std::optional<Saved> saved_at_end = std::nullopt;
  std::optional<Usage> usage = std::nullopt;
  std::optional<Exited> exited = std::nullopt;

  // The newest answer, and the result that it was for.
  std::optional<Answer> answer = std::nullopt;
  int64_t answered_sequence = 0;
  bool awaits_go = false;
  bool awaits_durable = false;  // Of `saved`.
  bool is_halting = false;      // It has been told to save and leave.

  bool IsAt(int64_t sequence) const {
    return report && report->result.sequence == sequence;
  }
  bool HasAnswerTo(int64_t sequence) const {
    return answer && answered_sequence == sequence;
  }
};

}  // namespace tune::internal

#endif  // TUNE_MODEL_RECAP_H_
