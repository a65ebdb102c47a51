#ifndef TUNE_FILES_TRIAL_LOG_H_
#define TUNE_FILES_TRIAL_LOG_H_

#include <array>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "os/file.h"

namespace tune::internal {

inline constexpr int64_t kLogLimit = 32 << 20;

// Writes trials' logs. A full one becomes NAME.1, in place of the one before,
// so a trial keeps at most twice the limit. It remembers how it left each log,
// and sets aside a file that a trial has put in its place. What a trial appends
// to a log stays in it. Thread-safe.
class TrialLogs {
 public:
  explicit TrialLogs(int64_t limit = kLogLimit) : limit_(limit) {}

  // `attempt` is the number of the one that writes.
  void Append(const Path& log, int attempt, std::string_view text);
  // Call it when an attempt has ended, for a file that came after its output.
  void Reclaim(const Path& log, int attempt);

 private:
  // How a log was left.
  struct End {
    int64_t size = 0;  // Negative if any file there counts as the log.
    size_t tail_size = 0;
    size_t tail_hash = 0;
  };

  // The size of the log, after setting aside what is not one.
  int64_t Claim(const Path& log, int attempt);
  // Held while the disk is waited for, which should hold up few other logs.
  std::mutex& WriterOf(const Path& log) {
    return writers_[hash_value(log) % writers_.size()];
  }

  const int64_t limit_;
  std::array<std::mutex, 61> writers_;
  std::mutex mutex_;                      // For `ends_`.
  std::unordered_map<size_t, End> ends_;  // By the hash of the log's path.
};

}  // namespace tune::internal

#endif  // TUNE_FILES_TRIAL_LOG_H_
