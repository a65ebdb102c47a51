// Files, the console and callbacks all learn of an experiment by following its
// record, each on a thread of its own. The record is their queue, so none can
// slow a trial, and each can catch up after a crash.
#ifndef TUNE_FOLLOW_FOLLOWER_H_
#define TUNE_FOLLOW_FOLLOWER_H_

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "record/reader.h"
#include "tune/trial.h"

namespace tune::internal {

// What a Follower hands the entries to. Made, called and destroyed on the
// follower's thread.
class RecordListener {
 public:
  virtual ~RecordListener() = default;
  virtual RecordReader::Entries wants() const {
    return RecordReader::Entries::kAll;
  }
  virtual void OnEntry(int64_t id, const Entry& entry) = 0;
  // After each batch of entries, and several times a second without any. Once
  // it returns, the entries count as dealt with.
  virtual void OnBatchEnd(const Progress& progress) = 0;
  // Once it has caught up with a run that is over.
  virtual void OnEnd(const Progress& /*progress*/) {}
};

// A thread that reads the record by a cursor, and hands each new entry to one
// listener. Its methods are for the head's thread.
class Follower {
 public:
  // Both are called on the follower's thread. After an error it follows no
  // more.
  using MakeListener =
      std::function<std::unique_ptr<RecordListener>(RecordReader&)>;
  using OnError = std::function<void(const std::string&)>;

  // Follows the entries after the id `after`.
  Follower(const Path& experiment, int64_t after, MakeListener make,
           OnError on_error);
  // Stops after the present batch, caught up or not.
  ~Follower();

  // Entries up to `last_id` are committed. With `is_last`, no more will be.
  void Notify(int64_t last_id, const Progress& progress, bool is_last = false);
  // True if it has ended within the time.
  bool AwaitEnd(double seconds);
  // The id of the last entry that is dealt with.
  int64_t cursor() const { return cursor_; }

 private:
  void Follow(RecordReader& reader, RecordListener& listener);

  std::atomic<int64_t> cursor_;
  std::mutex mutex_;
  std::condition_variable changed_;
  int64_t last_id_ = 0;
  Progress progress_;
  bool notified_ = false;
  bool is_last_ = false;
  std::atomic<bool> abandoned_ = false;
  bool ended_ = false;
  std::thread thread_;
};

}  // namespace tune::internal

#endif  // TUNE_FOLLOW_FOLLOWER_H_
