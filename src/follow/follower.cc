#include "follow/follower.h"

#include <algorithm>
#include <vector>

namespace tune::internal {

Follower::Follower(const Path& experiment, int64_t after, MakeListener make,
                   OnError on_error)
    : cursor_(after),
      thread_([this, experiment, make = std::move(make),
               on_error = std::move(on_error)] {
        try {
          RecordReader reader(experiment);
          Follow(reader, *make(reader));
        } catch (const std::exception& error) {
          on_error(error.what());
        }
        const std::lock_guard lock(mutex_);
        ended_ = true;
        changed_.notify_all();
      }) {}

Follower::~Follower() {
  {
    const std::lock_guard lock(mutex_);
    abandoned_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void Follower::Notify(int64_t last_id, const Progress& progress, bool is_last) {
  {
    const std::lock_guard lock(mutex_);
    last_id_ = last_id;
    progress_ = progress;
    is_last_ = is_last;
    notified_ = true;
  }
  changed_.notify_all();
}

bool Follower::AwaitEnd(double seconds) {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, std::chrono::duration<double>(seconds),
                           [&] { return ended_; });
}

void Follower::Follow(RecordReader& reader, RecordListener& listener) {
  constexpr int64_t kLargestBatch = 1024;
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return notified_ || abandoned_; });
    const int64_t through = std::min(last_id_, cursor_ + kLargestBatch);
    const Progress progress = progress_;
    notified_ = through < last_id_;
    const bool ends = is_last_ && !notified_;
    lock.unlock();

    // Read first, as a slow listener must not hold the record's log open.
    std::vector<std::pair<int64_t, Entry>> batch;
    if (through > cursor_) {
      reader.ReadEntries(cursor_, through, listener.wants(),
                         [&](int64_t id, Entry&& entry) {
                           batch.emplace_back(id, std::move(entry));
                         });
    }
    for (size_t i = 0; i < batch.size() && !abandoned_; ++i)
      listener.OnEntry(batch[i].first, batch[i].second);
    if (abandoned_) return;
    listener.OnBatchEnd(progress);
    cursor_ = through;
    if (ends) return listener.OnEnd(progress);
  }
}

}  // namespace tune::internal
