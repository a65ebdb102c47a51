#include "files/trial_log.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <functional>

#include "files/set_aside.h"

namespace tune::internal {
namespace {

constexpr std::hash<std::string_view> kHashOfText;

std::string BytesBefore(const Path& file, int64_t end, size_t count) {
  std::string bytes(count, '\0');
  const ssize_t size = pread(OpenFile(file, O_RDONLY).get(), bytes.data(),
                             count, end - static_cast<int64_t>(count));
  bytes.resize(std::max<ssize_t>(size, 0));
  return bytes;
}

}  // namespace

int64_t TrialLogs::Claim(const Path& log, int attempt) {
  std::unique_lock lock(mutex_);
  const auto [found, is_new] = ends_.try_emplace(hash_value(log));
  // A later attempt may find the log of an earlier run.
  if (is_new && attempt > 1) found->second.size = -1;
  const End left = found->second;
  lock.unlock();
  struct stat info {};
  const bool is_there = lstat(log.c_str(), &info) == 0;
  const bool is_ours = is_there && S_ISREG(info.st_mode) && left.size != 0 &&
                       (left.size < 0 || info.st_size == left.size ||
                        kHashOfText(BytesBefore(
                            log, left.size, left.tail_size)) == left.tail_hash);
  if (is_ours) return info.st_size;
  if (is_there) SetAside(log);
  lock.lock();
  ends_[hash_value(log)] = {};
  return 0;
}

void TrialLogs::Reclaim(const Path& log, int attempt) {
  const std::lock_guard writing(WriterOf(log));
  Claim(log, attempt);
}

void TrialLogs::Append(const Path& log, int attempt, std::string_view text) {
  if (text.empty()) return;
  const std::lock_guard writing(WriterOf(log));
  int64_t size = Claim(log, attempt);
  if (size == 0) {
    MakeDirs(log.parent_path());
  } else if (size + std::ssize(text) > limit_) {
    const Path older = log.string() + ".1";
    // One that was a log is nearly full.
    if (exists(older) && (!is_regular_file(older) ||
                          static_cast<int64_t>(file_size(older)) < limit_ / 2))
      SetAside(older);
    std::filesystem::rename(log, older);
    size = 0;
  }
  const auto remember = [&](End end) {
    const std::lock_guard lock(mutex_);
    ends_[hash_value(log)] = end;
  };
  // A write that fails may leave any part of the text.
  remember({.size = -1});
  AppendToFile(log, text);
  constexpr size_t kLongestTail = 64;
  const size_t tail_size = std::min(text.size(), kLongestTail);
  remember({size + std::ssize(text), tail_size,
            kHashOfText(text.substr(text.size() - tail_size))});
}

}  // namespace tune::internal
