#include "rpc/channel.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

namespace tune::internal {

size_t MemorySizeOf(const wire::Message& message) {
  return message.ByteSizeLong() + 256;
}

Channel::LocalLink::LocalLink(Channel& one, Channel& other)
    : one_(one), other_(other) {
  one_.SetPeer(&other_);
  other_.SetPeer(&one_);
  one_.DeliverToPeer();
  other_.DeliverToPeer();
}

Channel::LocalLink::~LocalLink() {
  one_.SetPeer(nullptr);
  other_.SetPeer(nullptr);
}

void Channel::SetPeer(Channel* peer) {
  const std::lock_guard lock(peer_mutex_);
  peer_ = peer;
}

void Channel::DeliverToPeer() {
  const std::lock_guard peer_lock(peer_mutex_);
  if (peer_ == nullptr) return;
  for (std::unique_lock lock(mutex_); HasUnsent(); lock.lock()) {
    wire::Frame frame = NextFrame();
    lock.unlock();
    peer_->Receive(frame);
  }
}

void Channel::Queue(wire::Message message) {
  bytes_ += MemorySizeOf(message);
  const std::lock_guard lock(mutex_);
  unacknowledged_.push_back(std::move(message));
}

void Channel::Flush() {
  {
    const std::lock_guard lock(mutex_);
    if (flushed_ == released_ + unacknowledged_.size()) return;
    flushed_ = released_ + unacknowledged_.size();
  }
  changed_.notify_all();
  DeliverToPeer();
}

void Channel::Acknowledge(uint64_t count) {
  {
    const std::lock_guard lock(mutex_);
    acknowledged_ = count;
    if (told_ >= wanted_) return;
  }
  changed_.notify_all();
  DeliverToPeer();
}

void Channel::Close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  if (stream_ != nullptr) stream_->cancel();
}

std::deque<wire::Message> Channel::TakeUnacknowledged() {
  const std::lock_guard lock(mutex_);
  return std::exchange(unacknowledged_, {});
}

void Channel::Serve(const Stream& stream, double heartbeat_s) {
  std::unique_lock lock(mutex_);
  while (stream_ != nullptr) {
    stream_->cancel();
    changed_.wait(lock);
  }
  if (closed_) {
    stream.cancel();
    return;
  }
  stream_ = &stream;
  reading_ = true;
  sent_ = released_;
  lock.unlock();

  std::thread writer([&] { Write(stream, heartbeat_s); });
  for (wire::Frame frame; stream.read(frame);) Receive(frame);
  lock.lock();
  reading_ = false;
  changed_.notify_all();
  lock.unlock();
  stream.cancel();
  writer.join();

  lock.lock();
  stream_ = nullptr;
  changed_.notify_all();
}

void Channel::Write(const Stream& stream, double heartbeat_s) {
  std::unique_lock lock(mutex_);
  while (reading_) {
    const wire::Frame frame = NextFrame();
    lock.unlock();
    if (!stream.write(frame)) return;
    lock.lock();
    changed_.wait_for(lock, std::chrono::duration<double>(heartbeat_s),
                      [&] { return !reading_ || HasUnsent(); });
  }
}

bool Channel::HasUnsent() const {
  return sent_ < flushed_ || told_ < std::min(wanted_, acknowledged_);
}

wire::Frame Channel::NextFrame() {
  wire::Frame frame;
  frame.set_offset(sent_);
  for (size_t size = 0; sent_ < flushed_ && size < kCapacity / 4; ++sent_) {
    size += MemorySizeOf(*frame.add_messages() =
                             unacknowledged_[sent_ - released_]);
  }
  told_ = acknowledged_;
  frame.set_acknowledged(told_);
  frame.set_wants_acknowledgement(bytes_ > kCapacity / 4);
  return frame;
}

void Channel::Receive(wire::Frame& frame) {
  heard_ = true;
  std::vector<wire::Message> fresh;
  std::unique_lock lock(mutex_);
  bool made_room = false;
  for (; released_ < std::min(frame.acknowledged(), flushed_); ++released_) {
    const size_t size = MemorySizeOf(unacknowledged_.front());
    const size_t before = bytes_.fetch_sub(size);
    made_room |= before >= kCapacity && before - size < kCapacity;
    unacknowledged_.pop_front();
  }
  sent_ = std::max(sent_, released_);
  uint64_t number = frame.offset();
  for (wire::Message& message : *frame.mutable_messages()) {
    if (number++ != received_) continue;
    ++received_;
    fresh.push_back(std::move(message));
  }
  const uint64_t count = received_;
  if (frame.wants_acknowledgement()) {
    wanted_ = count;
    if (told_ < acknowledged_) changed_.notify_all();
  }
  lock.unlock();
  if (made_room) handlers_.room();
  if (!fresh.empty()) handlers_.deliver(std::move(fresh), count);
}

}  // namespace tune::internal
