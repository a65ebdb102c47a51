#include "follow/event_log.h"

#include <algorithm>

#include "files/layout.h"

namespace tune::internal {

void EventLog::OnEntry(int64_t /*id*/, const Entry& entry) {
  TimelineItem item = timeline_.Describe(entry);
  // A trial's words, if it has any, come after the first line.
  item.message.resize(std::min(item.message.size(), item.message.find('\n')));
  const auto* attempt = std::get_if<AttemptEnded>(&entry);
  // Only a failed attempt's error is in the trial's words.
  if (attempt != nullptr && attempt->exit != Exit::kFailed &&
      !item.error.empty()) {
    item.message += ": " + item.error;
  } else if (!item.error.empty()) {
    item.message +=
        "; see " + (TrialDir("", *item.trial) / "error.txt").string();
  }
  log_.Buffer(item.level, item.message);
}

}  // namespace tune::internal
