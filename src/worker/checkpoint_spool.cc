#include "worker/checkpoint_spool.h"

#include <exception>
#include <filesystem>
#include <vector>

#include "files/checkpoints.h"
#include "rpc/translate.h"

namespace tune::internal {

void CheckpointSpool::SetHeadless(bool is_headless) {
  const std::lock_guard lock(mutex_);
  if (is_headless) {
    head_is_gone_.request_stop();
  } else if (head_is_gone_.stop_requested()) {
    head_is_gone_ = std::stop_source();
  }
}

TreeSum CheckpointSpool::Store(FileTransport& transport,
                               const wire::Experiment& experiment,
                               const wire::AttemptKey& key, int64_t index,
                               const Path& staging,
                               const std::stop_token& stop) {
  const auto send = [&](const std::stop_token& until) {
    return transport.Store(experiment, key, index, 1, staging, until);
  };
  std::unique_lock lock(mutex_);
  const std::stop_token head_is_gone = head_is_gone_.get_token();
  lock.unlock();
  try {
    std::stop_source either;
    const std::stop_callback on_stop(stop, [&] { either.request_stop(); });
    const std::stop_callback on_loss(head_is_gone,
                                     [&] { either.request_stop(); });
    if (!head_is_gone.stop_requested()) return send(either.get_token());
  } catch (const std::exception&) {
    if (stop.stop_requested() || !head_is_gone.stop_requested()) throw;
  }
  TreeSum sum = SealFolder(staging, stop);
  return TryToKeep({IdOf(key), index}, staging,
                   {transport.Staging(experiment), sum.bytes})
             ? sum
             : send(stop);
}

bool CheckpointSpool::TryToKeep(const Key& key, const Path& staging,
                                const Kept& kept) {
  constexpr int64_t kBudget = int64_t{20} << 30;
  const auto free_bytes =
      static_cast<int64_t>(std::filesystem::space(staging).available);
  const std::lock_guard lock(mutex_);
  // It leaves as much free as it takes, so that trials can save again.
  if (bytes_ + kept.bytes > kBudget || bytes_ + kept.bytes > free_bytes)
    return false;
  std::filesystem::rename(staging, kept.folder);
  kept_[key] = kept;
  bytes_ += kept.bytes;
  return true;
}

bool CheckpointSpool::Holds(const AttemptId& attempt, int64_t index) {
  const std::lock_guard lock(mutex_);
  return kept_.contains({attempt, index});
}

void CheckpointSpool::Upload(FileTransport& transport,
                             const wire::Experiment& experiment,
                             const wire::AttemptKey& key, int64_t index,
                             const std::stop_token& stop) {
  const Key which(IdOf(key), index);
  std::unique_lock lock(mutex_);
  const Path folder = kept_.at(which).folder;
  lock.unlock();
  try {
    transport.Store(experiment, key, index, 1, folder, stop);
  } catch (const std::exception&) {
    if (!stop.stop_requested()) Remove(which);
    throw;
  }
  Remove(which);
}

void CheckpointSpool::Drop(const AttemptId& attempt) {
  std::vector<Key> keys;
  std::unique_lock lock(mutex_);
  for (const auto& [key, kept] : kept_) {
    if (key.first == attempt) keys.push_back(key);
  }
  lock.unlock();
  for (const Key& key : keys) Remove(key);
}

void CheckpointSpool::Remove(const Key& key) {
  std::unique_lock lock(mutex_);
  const Kept kept = kept_.extract(key).mapped();
  bytes_ -= kept.bytes;
  lock.unlock();
  RemoveTree(kept.folder);
}

}  // namespace tune::internal
