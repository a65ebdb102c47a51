#ifndef TUNE_RPC_HEAD_CLIENT_H_
#define TUNE_RPC_HEAD_CLIENT_H_

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <variant>

#include "rpc/channel.h"
#include "rpc/endpoint.h"
#include "rpc/head_server.h"
#include "steering.pb.h"

namespace tune::internal {

// A cluster's head, or the one in this process.
using HeadLocation = std::variant<Cluster, HeadServer*>;

// A worker's end of one session. It dials a cluster until a head answers, and
// again whenever the stream breaks, on a thread of its own; a head in this
// process needs neither. The Worker owns it.
class HeadClient {
 public:
  enum class State {
    kUnreachable,  // It keeps trying.
    kJoined,
    kSessionUnknown,  // The head has given this session up, or is another head.
    kRefused,         // No session of this worker could join it.
  };
  // Called on any thread, with a reason that a person can read.
  using OnState = std::function<void(State, const std::string& reason)>;

  HeadClient(const HeadLocation& head, wire::Hello hello,
             Channel::Handlers handlers, OnState on_state);

  Channel& channel() { return channel_; }
  // What the head asked for in its welcome.
  double outlive_s() const { return outlive_s_; }
  // If the session can outlive its head, and since the last call its address
  // has been found to have no head for its trials: a SteadyTime just before.
  std::optional<double> TakeRefusal();

 private:
  void KeepDialling(const Cluster& cluster, const std::stop_token& stop);
  grpc::Status Call(const Cluster& cluster, const std::stop_token& stop,
                    bool& joined);

  wire::Hello hello_;
  OnState on_state_;
  std::atomic<double> outlive_s_ = 0;
  std::atomic<double> refused_at_ = 0;  // 0 for none.
  Channel channel_;
  std::shared_ptr<Channel> heads_channel_;
  std::optional<Channel::LocalLink> local_link_;
  std::jthread thread_;
};

// Asks a head to stop a trial, or its run. Throws InputError if it will not.
void RequestStop(const Endpoint& head, const wire::StopRequest& request);
// Likewise for steering. Returns what the head has to tell the user.
std::string RequestSteering(const Endpoint& head,
                            const wire::SteerRequest& request);

}  // namespace tune::internal

#endif  // TUNE_RPC_HEAD_CLIENT_H_
