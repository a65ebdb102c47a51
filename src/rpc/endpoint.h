// How to reach a head, and the settings that both ends must agree on.
#ifndef TUNE_RPC_ENDPOINT_H_
#define TUNE_RPC_ENDPOINT_H_

#include <grpcpp/server_builder.h>

#include <memory>
#include <variant>

#include "rpc/cluster.h"
#include "wire.grpc.pb.h"

namespace tune::internal {

// A head's private socket, or its cluster.
using Endpoint = std::variant<Path, Cluster>;

// A session resumes at no cost, so it gives a silent connection up long before
// the time-out, and does not wait for TCP's ever slower retries.
enum class Purpose { kSession, kOther };

std::shared_ptr<grpc::Channel> OpenGrpcChannel(const Endpoint& endpoint,
                                               Purpose purpose);

// Each stub has a connection of its own, so files never delay heartbeats.
std::unique_ptr<wire::Head::Stub> Dial(const Endpoint& endpoint,
                                       Purpose purpose = Purpose::kOther);

// The address that Listen binds: the cluster's own if it is one of this
// machine's, and otherwise every interface.
std::string ListenAddress(const Cluster& cluster);
void Listen(const Endpoint& endpoint, grpc::ServerBuilder& builder);

// Turns off gRPC's own log and its deadlock detection. That is for the whole
// process, so the library never does it.
void TuneGrpcForCommand();

}  // namespace tune::internal

#endif  // TUNE_RPC_ENDPOINT_H_
