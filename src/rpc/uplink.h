#ifndef TUNE_RPC_UPLINK_H_
#define TUNE_RPC_UPLINK_H_

#include <functional>
#include <string>
#include <thread>

#include "rpc/channel.h"
#include "rpc/endpoint.h"

namespace tune::internal {

// A worker's end of one session. It dials until a head answers, and again
// whenever the stream breaks.
class Uplink {
 public:
  enum class State {
    kUnreachable,  // It keeps trying.
    kJoined,
    kForgotten,  // The head has given this session up, or is another head.
    kRefused,    // No session of this worker could join it.
  };
  // Called on the uplink's thread, with a reason that a person can read.
  using OnState = std::function<void(State, const std::string& reason)>;

  Uplink(Endpoint head, wire::Hello hello, Channel::Handlers handlers,
         OnState on_state);

  Channel& channel() { return channel_; }

 private:
  void KeepDialling(const std::stop_token& stop);
  grpc::Status Call(const std::stop_token& stop, bool& joined);

  Endpoint head_;
  wire::Hello hello_;
  OnState on_state_;
  Channel channel_;
  std::jthread thread_;
};

// Asks a head to stop a trial, or its run. Throws InputError if it will not.
void RequestStop(const Endpoint& head, const wire::StopRequest& request);

}  // namespace tune::internal

#endif  // TUNE_RPC_UPLINK_H_
