#include "rpc/head_client.h"

#include <grpcpp/client_context.h>

#include "os/clock.h"
#include "os/port_probe.h"
#include "rpc/back_off.h"
#include "rpc/status.h"
#include "steering.grpc.pb.h"

namespace tune::internal {
namespace {

// gRPC gives a failed TLS handshake no code of its own, only OpenSSL's words.
bool IsCertificateRejected(const grpc::Status& status) {
  return status.error_message().find("certificate verify failed") !=
         std::string::npos;
}

}  // namespace

HeadClient::HeadClient(const HeadLocation& head, wire::Hello hello,
                       Channel::Handlers handlers, OnState on_state)
    : hello_(std::move(hello)),
      on_state_(std::move(on_state)),
      channel_(std::move(handlers)) {
  if (const auto* cluster = std::get_if<Cluster>(&head)) {
    thread_ =
        std::jthread([this, cluster = *cluster](const std::stop_token& stop) {
          KeepDialling(cluster, stop);
        });
    return;
  }
  heads_channel_ = std::get<HeadServer*>(head)->Attach(hello_);
  on_state_(State::kJoined, "");
  local_link_.emplace(channel_, *heads_channel_);
}

std::optional<double> HeadClient::TakeRefusal() {
  const double at = refused_at_.exchange(0);
  return at == 0 ? std::nullopt : std::optional(at);
}

void HeadClient::KeepDialling(const Cluster& cluster,
                              const std::stop_token& stop) {
  const double heartbeat_s = HeartbeatFor(cluster.timeout_s);
  BackOff back_off(hello_.has_rejoin() ? heartbeat_s : 1);
  do {
    bool joined = false;
    const double called_at = SteadyTime();
    const grpc::Status status = Call(cluster, stop, joined);
    const std::string& reason = status.error_message();
    if (status.error_code() == grpc::ABORTED)
      return on_state_(State::kSessionUnknown, reason);
    if (status.error_code() == grpc::FAILED_PRECONDITION)
      return on_state_(State::kRefused, reason);
    if (IsCertificateRejected(status)) {
      return on_state_(
          State::kRefused,
          "it belongs to another cluster: its cluster file is not this one");
    }
    // Its trials run only while refusals follow each other closely.
    const bool outlives = outlive_s_ > 0 || hello_.has_rejoin();
    if (joined) back_off = BackOff(outlives ? heartbeat_s : 1);
    on_state_(State::kUnreachable, reason);
    if (status.error_code() == grpc::ALREADY_EXISTS) {
      // While that head has the address, none that could move the trials does.
      refused_at_ = called_at;
    } else if (const double now = SteadyTime();
               outlives &&
               IsPortClosed(cluster.host(), cluster.port(), heartbeat_s)) {
      refused_at_ = now;
    }
  } while (back_off.Wait(stop));
}

grpc::Status HeadClient::Call(const Cluster& cluster,
                              const std::stop_token& stop, bool& joined) {
  const auto stub = Dial(cluster, Purpose::kSession);
  grpc::ClientContext context;
  const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
  const auto stream = stub->Session(&context);
  wire::Frame frame;
  *frame.mutable_hello() = hello_;
  stream->Write(frame);
  if (stream->Read(&frame)) {
    joined = true;
    outlive_s_ = frame.outlive_s();
    hello_.set_resumes(true);
    on_state_(State::kJoined, "");
    channel_.Serve(StreamOf(*stream, context), HeartbeatFor(cluster.timeout_s));
  }
  return stream->Finish();
}

constexpr std::chrono::seconds kTimeForRequest(30);

void RequestStop(const Endpoint& head, const wire::StopRequest& request) {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kTimeForRequest);
  wire::Empty reply;
  ThrowUnlessOk(Dial(head)->Stop(&context, request, &reply));
}

std::string RequestSteering(const Endpoint& head,
                            const wire::SteerRequest& request) {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kTimeForRequest);
  wire::SteerReply reply;
  ThrowUnlessOk(wire::LiveRun::NewStub(OpenGrpcChannel(head, Purpose::kOther))
                    ->Steer(&context, request, &reply));
  return reply.text();
}

}  // namespace tune::internal
