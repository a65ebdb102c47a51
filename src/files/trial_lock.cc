#include "files/trial_lock.h"

#include <fmt/format.h>

#include <condition_variable>
#include <mutex>
#include <set>
#include <string>

#include "files/layout.h"

namespace tune::internal {
namespace {

struct LockedTrials {
  std::mutex mutex;
  std::condition_variable unlocked;
  std::set<Path> files;
};

LockedTrials& AllLockedTrials() {
  static LockedTrials locked;
  return locked;
}

}  // namespace

TrialLock::TrialLock(const Path& experiment, TrialId trial, int attempt)
    : file_(WorkDir(experiment) / fmt::format("attempt-of-{}", trial)) {
  {
    LockedTrials& locked = AllLockedTrials();
    std::unique_lock lock(locked.mutex);
    locked.unlocked.wait(lock, [&] { return !locked.files.contains(file_); });
    locked.files.insert(file_);
  }
  try {
    const int latest = exists(file_) ? std::stoi(ReadFile(file_)) : 1;
    superseded_ = attempt < latest;
    if (attempt > latest) ReplaceFile(file_, std::to_string(attempt));
  } catch (...) {
    Unlock();
    throw;
  }
}

TrialLock::~TrialLock() { Unlock(); }

void TrialLock::Unlock() {
  LockedTrials& locked = AllLockedTrials();
  const std::lock_guard lock(locked.mutex);
  locked.files.erase(file_);
  locked.unlocked.notify_all();
}

void SupersedeEarlierAttempts(const Path& experiment, TrialId trial,
                              int attempt) {
  if (attempt == 1) return;
  const TrialLock lock(experiment, trial, attempt);
}

}  // namespace tune::internal
