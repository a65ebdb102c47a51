#include "rpc/channel.h"

#include <gtest/gtest.h>

#include <thread>

#include "base/random.h"
#include "os/mailbox.h"

namespace tune::internal {
namespace {

// One direction of a stream that breaks after so many frames.
class Conduit {
 public:
  explicit Conduit(uint64_t frames) : frames_left_(frames) {}

  bool Write(const wire::Frame& frame) {
    if (frames_left_ == 0) return Break(), false;
    --frames_left_;
    frames_.Post(frame);
    return true;
  }

  bool Read(wire::Frame& frame) {
    if (taken_.empty()) taken_ = frames_.Take();
    if (taken_.empty()) return false;
    frame = taken_.front();
    taken_.erase(taken_.begin());
    return true;
  }

  void Break() { frames_.Close(); }

 private:
  uint64_t frames_left_;
  Mailbox<wire::Frame> frames_;
  std::vector<wire::Frame> taken_;
};

Channel::Stream Between(Conduit& in, Conduit& out) {
  return {[&](wire::Frame& frame) { return in.Read(frame); },
          [&](const wire::Frame& frame) { return out.Write(frame); },
          [&] {
            in.Break();
            out.Break();
          }};
}

// Returns their numbers.
std::vector<int> QueueLargeMessages(Channel& channel, int count) {
  std::vector<int> numbers;
  for (int number = 0; number < count; ++number) {
    wire::Message message;
    message.mutable_attempt()->set_number(numbers.emplace_back(number));
    message.mutable_output()->set_text(std::string(100000, 'x'));
    channel.Queue(message);
  }
  return numbers;
}

TEST(ChannelTest, MessagesArriveOnceAndInOrderAcrossBreaksAndThenMakeRoom) {
  constexpr int kCount = 200;
  std::vector<int> arrived;
  constexpr double kHeartbeat = 0.0001;
  Channel sender({[](auto&&...) {}});
  Channel receiver(
      {[&](const std::vector<wire::Message>& messages, uint64_t count) {
        for (const wire::Message& message : messages)
          arrived.push_back(message.attempt().number());
        receiver.Acknowledge(count);
      }});
  const std::vector<int> expected = QueueLargeMessages(sender, kCount);
  EXPECT_FALSE(sender.HasRoom());
  sender.Flush();

  for (Random random(1); arrived.size() < kCount || !sender.HasRoom();) {
    Conduit there(random.Below(4));
    Conduit back(random.Below(40));
    const std::jthread other_side(
        [&] { receiver.Serve(Between(there, back), kHeartbeat); });
    sender.Serve(Between(back, there), kHeartbeat);
  }
  EXPECT_EQ(arrived, expected);
}

TEST(ChannelTest, ACoupledSenderHasRoomOnlyOnceItsMessagesAreAcknowledged) {
  std::vector<int> arrived;
  int wakings = 0;
  Channel sender({[](auto&&...) {}, [&] { ++wakings; }});
  Channel receiver(
      {[&](const std::vector<wire::Message>& messages, uint64_t /*count*/) {
        for (const wire::Message& message : messages)
          arrived.push_back(message.attempt().number());
      }});
  const std::vector<int> expected = QueueLargeMessages(sender, 100);
  sender.Flush();
  {
    const Channel::LocalLink link(sender, receiver);
    EXPECT_EQ(arrived, expected);
    EXPECT_FALSE(sender.HasRoom());
    receiver.Acknowledge(arrived.size());
    EXPECT_TRUE(sender.HasRoom());
    EXPECT_EQ(wakings, 1);
  }
  QueueLargeMessages(sender, 1);
  sender.Flush();
  EXPECT_EQ(arrived, expected);
}

}  // namespace
}  // namespace tune::internal
