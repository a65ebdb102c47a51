#include "rpc/endpoint.h"

#include <absl/synchronization/mutex.h>
#include <arpa/inet.h>
#include <fmt/format.h>
#include <grpc/support/log.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/security/server_credentials.h>

#include <algorithm>
#include <array>

// From 1.65 on, gRPC logs through Abseil. 1.51 does not tell its version here.
#if __has_include(<grpcpp/version_info.h>)
#include <grpcpp/version_info.h>
#endif
#if GRPC_CPP_VERSION_MAJOR * 1000 + GRPC_CPP_VERSION_MINOR >= 1065
#define TUNE_GRPC_LOGS_THROUGH_ABSEIL
#include <absl/log/globals.h>
#endif

namespace tune::internal {
namespace {

// An experiment's description may be as large as its file.
constexpr int kLargestMessage = 64 << 20;
// A file's chunk travels as one frame, and no read buffer is larger.
constexpr int kLargestFrame = 1 << 19;

// gRPC's pings end a connection that has died in silence.
std::array<std::pair<const char*, int>, 4> KeepAlive(
    const Cluster& cluster, Purpose purpose = Purpose::kOther) {
  const int parts = purpose == Purpose::kSession ? 16 : 4;
  const int period_ms = static_cast<int>(cluster.timeout_s * 1000 / parts);
  return {{{GRPC_ARG_KEEPALIVE_TIME_MS, period_ms},
           {GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 4 * period_ms},
           {GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0},
           {GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0}}};
}

bool IsOwnAddress(const std::string& host) {
  sockaddr_in address{.sin_family = AF_INET};
  const Fd probe(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  return inet_pton(AF_INET, host.c_str(), &address.sin_addr) == 1 &&
         bind(probe.get(), reinterpret_cast<sockaddr*>(&address),
              sizeof(address)) == 0;
}

}  // namespace

std::shared_ptr<grpc::Channel> OpenGrpcChannel(const Endpoint& endpoint,
                                               Purpose purpose) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, kLargestFrame);
  arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE,
                   purpose == Purpose::kOther ? 1 : 0);
  arguments.SetInt(GRPC_ARG_TCP_MAX_READ_CHUNK_SIZE, kLargestFrame);
  arguments.SetMaxReceiveMessageSize(kLargestMessage);
  if (const Path* socket = std::get_if<Path>(&endpoint)) {
    return grpc::CreateCustomChannel("unix:" + socket->string(),
                                     grpc::InsecureChannelCredentials(),
                                     arguments);
  }
  const auto& cluster = std::get<Cluster>(endpoint);
  for (const auto& [name, value] : KeepAlive(cluster, purpose))
    arguments.SetInt(name, value);
  // Despite its name, this is how long a try to connect may take.
  if (purpose == Purpose::kSession) {
    arguments.SetInt(
        GRPC_ARG_MIN_RECONNECT_BACKOFF_MS,
        static_cast<int>(std::max(2.0, cluster.timeout_s / 8) * 1000));
  }
  arguments.SetSslTargetNameOverride(kClusterName);
  return grpc::CreateCustomChannel(
      "dns:///" + cluster.address,
      grpc::SslCredentials(
          {cluster.certificate, cluster.private_key, cluster.certificate}),
      arguments);
}

std::unique_ptr<wire::Head::Stub> Dial(const Endpoint& endpoint,
                                       Purpose purpose) {
  return wire::Head::NewStub(OpenGrpcChannel(endpoint, purpose));
}

std::string ListenAddress(const Cluster& cluster) {
  const std::string host = cluster.host();
  // A machine's own name often stands for loopback there, and for its real
  // address elsewhere.
  const bool exact =
      host == "localhost" || host == "[::1]" || IsOwnAddress(host);
  return exact ? cluster.address : fmt::format("[::]:{}", cluster.port());
}

void Listen(const Endpoint& endpoint, grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(kLargestMessage);
  if (const Path* socket = std::get_if<Path>(&endpoint)) {
    builder.AddListeningPort("unix:" + socket->string(),
                             grpc::InsecureServerCredentials());
    return;
  }
  const auto& cluster = std::get<Cluster>(endpoint);
  for (const auto& [name, value] : KeepAlive(cluster))
    builder.AddChannelArgument(name, value);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, kLargestFrame);
  builder.AddChannelArgument(GRPC_ARG_TCP_MAX_READ_CHUNK_SIZE, kLargestFrame);
  grpc::SslServerCredentialsOptions tls(
      GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  tls.pem_root_certs = cluster.certificate;
  tls.pem_key_cert_pairs.push_back({cluster.private_key, cluster.certificate});
  builder.AddListeningPort(ListenAddress(cluster),
                           grpc::SslServerCredentials(tls));
}

void TuneGrpcForCommand() {
  // Debian's Abseil otherwise searches a graph at every lock.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
#ifdef TUNE_GRPC_LOGS_THROUGH_ABSEIL
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
#else
  gpr_set_log_function([](gpr_log_func_args* /*entry*/) {});
#endif
}

}  // namespace tune::internal
