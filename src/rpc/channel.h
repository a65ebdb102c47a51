#ifndef TUNE_RPC_CHANNEL_H_
#define TUNE_RPC_CHANNEL_H_

#include <grpcpp/support/sync_stream.h>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <vector>

#include "wire.pb.h"

namespace tune::internal {

// Heads and workers speak to each other only if these are equal.
inline constexpr int kWireProtocol = 3;

// Roughly what a kept message takes in memory.
size_t MemorySizeOf(const wire::Message& message);

// One side of a session: messages arrive once each and in order, over any
// number of streams in turn. Each is kept until the other side acknowledges it.
// A worker's HeadClient owns one side, and the HeadServer the other.
// Thread-safe.
class Channel {
 public:
  // One connection to the other side.
  struct Stream {
    std::function<bool(wire::Frame&)> read;
    std::function<bool(const wire::Frame&)> write;
    std::function<void()> cancel;  // Makes the other two return false.
  };
  // Both are called on the thread that receives, and must not call the channel
  // if it has a LocalLink.
  struct Handlers {
    // `count` is that of all messages so far, for Acknowledge.
    std::function<void(std::vector<wire::Message> messages, uint64_t count)>
        deliver;
    // HasRoom has become true.
    std::function<void()> room = [] {};
  };

  // While it lives, two channels of one process need no stream: what one
  // sends, the other receives at once, on the sender's thread.
  class LocalLink {
   public:
    LocalLink(Channel& one, Channel& other);
    LocalLink(const LocalLink&) = delete;
    LocalLink& operator=(const LocalLink&) = delete;
    ~LocalLink();

   private:
    Channel& one_;
    Channel& other_;
  };

  explicit Channel(Handlers handlers) : handlers_(std::move(handlers)) {}

  // A message is not sent before the next Flush.
  void Queue(wire::Message message);
  void Flush();
  // Queue takes messages regardless; senders hold back while this is false.
  bool HasRoom() const { return bytes_ < kCapacity; }
  void Acknowledge(uint64_t count);

  // Carries messages until the stream breaks, displacing any earlier stream.
  void Serve(const Stream& stream, double heartbeat_s);
  // Ends the present stream and refuses later ones.
  void Close();

  // For a channel that will carry nothing more.
  std::deque<wire::Message> TakeUnacknowledged();

  // Whether any frame has come since the last call. Heartbeats count.
  bool TakeHeard() { return heard_.exchange(false); }

 private:
  static constexpr size_t kCapacity = 4 << 20;

  void Write(const Stream& stream, double heartbeat_s);
  void SetPeer(Channel* peer);
  void DeliverToPeer();
  // These two need `mutex_`.
  bool HasUnsent() const;
  wire::Frame NextFrame();
  void Receive(wire::Frame& frame);

  const Handlers handlers_;
  std::atomic<size_t> bytes_ = 0;
  std::atomic<bool> heard_ = false;

  // Held while frames are handed over, which keeps them in order.
  std::mutex peer_mutex_;
  Channel* peer_ = nullptr;

  std::mutex mutex_;
  std::condition_variable changed_;
  const Stream* stream_ = nullptr;
  bool reading_ = false;
  bool closed_ = false;
  std::deque<wire::Message> unacknowledged_;
  // Counts of this side's messages, in rising order.
  uint64_t released_ = 0;
  uint64_t sent_ = 0;
  uint64_t flushed_ = 0;
  // Counts of the other side's.
  uint64_t received_ = 0;
  uint64_t acknowledged_ = 0;
  uint64_t told_ = 0;  // The last `acknowledged_` that was sent.
  // Acknowledgements up to here cannot wait for a heartbeat.
  uint64_t wanted_ = 0;
};

// Adapts either end of a gRPC stream.
template <typename ReaderWriter, typename GrpcContext>
Channel::Stream StreamOf(ReaderWriter& stream, GrpcContext& context) {
  return {[&](wire::Frame& frame) { return stream.Read(&frame); },
          [&](const wire::Frame& frame) { return stream.Write(frame); },
          [&] { context.TryCancel(); }};
}

}  // namespace tune::internal

#endif  // TUNE_RPC_CHANNEL_H_
