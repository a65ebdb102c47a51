#include "rpc/head_server.h"

#include <fmt/format.h>
#include <grpcpp/server_context.h>

#include <algorithm>

#include "rpc/status.h"
#include "rpc/transfer.h"

namespace tune::internal {
namespace {

// From gRPC's "ipv4:10.0.0.5:4711" or "ipv6:%5B::1%5D:4711"; empty for a Unix
// socket.
std::string IpOfPeer(const std::string& peer) {
  if (!peer.starts_with("ipv")) return "";
  std::string ip = peer.substr(5, peer.rfind(':') - 5);
  if (ip.starts_with("%5B")) return ip.substr(3, ip.size() - 6);
  if (ip.starts_with('[')) return ip.substr(1, ip.size() - 2);
  return ip;
}

}  // namespace

HeadServer::HeadServer(const Path& socket,
                       const std::optional<Cluster>& cluster,
                       Listener& listener)
    : listener_(listener),
      heartbeat_s_(cluster ? HeartbeatFor(cluster->timeout_s) : 1),
      outlive_s_(cluster ? cluster->outlive_s : 0) {
  grpc::ServerBuilder builder;
  builder.RegisterService(static_cast<wire::Head::Service*>(this));
  builder.RegisterService(static_cast<wire::LiveRun::Service*>(this));
  Listen(socket, builder);
  if (cluster) Listen(*cluster, builder);
  // Its pings size windows for transfers, which only a cluster has.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, cluster ? 1 : 0);
  server_ = builder.BuildAndStart();
  if (server_ != nullptr) return;
  throw Error(
      cluster ? fmt::format(
                    "cannot listen on {}: another head may be using the port",
                    ListenAddress(*cluster))
              : "cannot listen on " + socket.string());
}

HeadServer::~HeadServer() {
  std::unique_lock lock(mutex_);
  closing_ = true;
  const auto links = links_;
  lock.unlock();
  // Workers that dialled again at once would keep the server busy with their
  // handshakes. A next head is found within a second, as always.
  constexpr double kPauseForEach = 0.01;
  const double pause_s =
      std::min(1.0, kPauseForEach * static_cast<double>(links.size()));
  for (const auto& [node, link] : links) Dismiss(node, pause_s);
  lock.lock();
  streams_changed_.wait_for(lock, std::chrono::seconds(1),
                            [&] { return streams_ == 0; });
  lock.unlock();
  // A request can end the run before its reply has left. This waits only while
  // calls are open.
  const std::chrono::seconds time_to_reply(has_had_request_ ? 2 : 0);
  server_->Shutdown(std::chrono::system_clock::now() + time_to_reply);
}

void HeadServer::LeaveSessions() {
  std::unique_lock lock(mutex_);
  closing_ = true;
  nodes_by_session_.clear();
  const auto links = std::exchange(links_, {});
  lock.unlock();
  for (const auto& [node, link] : links) link->channel.Close();
}

std::shared_ptr<HeadServer::Link> HeadServer::LinkOf(NodeId node) {
  const std::lock_guard lock(mutex_);
  const auto found = links_.find(node);
  return found == links_.end() ? nullptr : found->second;
}

void HeadServer::RequireSession(const std::string& session) {
  const std::lock_guard lock(mutex_);
  // The worker tries again until its HeadClient learns the same.
  const auto node = nodes_by_session_.find(session);
  if (node == nodes_by_session_.end() || !links_.at(node->second)->may_transfer)
    throw LinkError("the head has given this worker up");
}

void HeadServer::Queue(NodeId node, wire::Message message) {
  const auto link = LinkOf(node);
  if (link == nullptr) return;
  link->channel.Queue(std::move(message));
  const std::lock_guard lock(mutex_);
  unflushed_.push_back(link);
}

void HeadServer::Flush() {
  std::unique_lock lock(mutex_);
  const auto links = std::exchange(unflushed_, {});
  lock.unlock();
  for (const auto& link : links) link->channel.Flush();
}

void HeadServer::Acknowledge(NodeId node, uint64_t count) {
  if (const auto link = LinkOf(node)) link->channel.Acknowledge(count);
}

bool HeadServer::TakeHeard(NodeId node) {
  const auto link = LinkOf(node);
  return link != nullptr && link->channel.TakeHeard();
}

void HeadServer::Dismiss(NodeId node, double pause_s) {
  const auto link = LinkOf(node);
  if (link == nullptr) return;
  {
    const std::lock_guard lock(mutex_);
    nodes_by_session_.erase(link->session);
    links_.erase(node);
  }
  wire::Message end_session;
  end_session.mutable_end_session()->set_pause_s(pause_s);
  link->channel.Queue(std::move(end_session));
  link->channel.Flush();
}

std::shared_ptr<HeadServer::Link> HeadServer::AddLink(const wire::Hello& hello,
                                                      const std::string& ip) {
  // A session that can outlive this head has the same id under the next.
  const auto node = static_cast<NodeId>(
      outlive_s_ > 0 ? NumberFor(hello.session()) : next_node_++);
  const auto deliver = [this, node](std::vector<wire::Message> messages,
                                    uint64_t count) {
    const auto known = LinkOf(node);
    if (known == nullptr) return;
    if (messages.front().has_rejoined()) known->may_transfer = true;
    listener_.OnMessages(node, std::move(messages), count);
  };
  std::shared_ptr<Link> link(
      new Link{node, hello.session(), Channel({deliver}), !hello.has_rejoin()});
  links_[node] = link;
  nodes_by_session_[hello.session()] = node;
  listener_.OnJoin(node, hello, ip);
  return link;
}

std::shared_ptr<Channel> HeadServer::Attach(const wire::Hello& hello) {
  const std::lock_guard lock(mutex_);
  const auto link = AddLink(hello, "");
  return {link, &link->channel};
}

std::shared_ptr<HeadServer::Link> HeadServer::Admit(const wire::Hello& hello,
                                                    const std::string& peer) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Link> link;
  if (const auto known = nodes_by_session_.find(hello.session());
      known != nodes_by_session_.end()) {
    link = links_.at(known->second);
  } else if (hello.resumes() || closing_) {
    return nullptr;
  } else {
    link = AddLink(hello, IpOfPeer(peer));
  }
  ++streams_;
  return link;
}

grpc::Status HeadServer::Session(
    grpc::ServerContext* context,
    grpc::ServerReaderWriter<wire::Frame, wire::Frame>* stream) {
  wire::Frame frame;
  if (!stream->Read(&frame)) return grpc::Status::CANCELLED;
  const wire::Hello& hello = frame.hello();
  if (hello.protocol() != kWireProtocol) {
    return {grpc::FAILED_PRECONDITION,
            fmt::format("the head speaks protocol version {} and this worker "
                        "{}: run the same "
                        "version of tunectl on both",
                        kWireProtocol, hello.protocol())};
  }
  if (hello.has_rejoin() && !hello.resumes() && listener_.TurnsAway(hello))
    return {grpc::ALREADY_EXISTS, "the head runs other experiments"};
  const auto link = Admit(hello, context->peer());
  if (link == nullptr && !hello.resumes())
    return {grpc::UNAVAILABLE, "the head is ending"};
  if (link == nullptr)
    return {grpc::ABORTED, "the head no longer knows this worker's trials"};
  wire::Frame welcome;
  welcome.set_outlive_s(outlive_s_);
  if (stream->Write(welcome))
    link->channel.Serve(StreamOf(*stream, *context), heartbeat_s_);
  const std::lock_guard lock(mutex_);
  --streams_;
  streams_changed_.notify_all();
  return grpc::Status::CANCELLED;
}

grpc::Status HeadServer::Fetch(
    grpc::ServerContext* /*context*/,
    grpc::ServerReaderWriter<wire::Chunk, wire::TreeRequest>* stream) {
  return StatusOf([&] {
    wire::TreeRequest request;
    if (!stream->Read(&request)) throw LinkError("the transfer was cut");
    RequireSession(request.session());
    SendTree(
        listener_.Find(request),
        [&](const wire::Chunk& chunk) { return stream->Write(chunk); },
        [&] { return stream->Read(&request); });
    // Ending the call first could fail a grant, and with it the unread chunks.
    while (stream->Read(&request)) {
    }
  });
}

grpc::Status HeadServer::Put(
    grpc::ServerContext* context,
    grpc::ServerReaderWriter<wire::Checkpoint, wire::Chunk>* stream) {
  wire::Checkpoint receipt;
  Path staging;
  grpc::Status status = StatusOf([&] {
    wire::Chunk first;
    if (!stream->Read(&first)) throw LinkError("the transfer was cut");
    const std::string& session = first.request().session();
    RequireSession(session);
    staging = listener_.StagingPath(first.request());
    try {
      // Shards are read again at once, for the digest of the whole.
      const auto caching = first.request().shards() > 1
                               ? TreeWriter::Caching::kKeep
                               : TreeWriter::Caching::kDrop;
      const TreeSum received = ReceiveTree(
          TreeWriter(staging, caching),
          [&](wire::Chunk& chunk) { return stream->Read(&chunk); },
          [&] { stream->Write(wire::Checkpoint()); });
      if (first.request().has_checkpoint()) SyncTree(staging);
      RequireSession(session);
      if (context->IsCancelled()) throw LinkError("the transfer was cut");
      const TreeSum whole =
          listener_.Accept(first.request(), staging, received);
      receipt.set_digest(whole.digest);
      receipt.set_bytes(whole.bytes);
    } catch (const SystemError& error) {
      throw HeadStorageError(error.what());
    }
  });
  if (!staging.empty()) RemoveTree(staging);
  if (status.ok()) stream->Write(receipt);
  return status;
}

grpc::Status HeadServer::Stop(grpc::ServerContext* /*context*/,
                              const wire::StopRequest* request,
                              wire::Empty* /*reply*/) {
  has_had_request_ = true;
  return StatusOf([&] { listener_.OnStop(*request); });
}

grpc::Status HeadServer::Steer(grpc::ServerContext* /*context*/,
                               const wire::SteerRequest* request,
                               wire::SteerReply* reply) {
  has_had_request_ = true;
  return StatusOf([&] { reply->set_text(listener_.OnSteer(*request)); });
}

}  // namespace tune::internal
