#ifndef TUNE_RPC_HEAD_SERVER_H_
#define TUNE_RPC_HEAD_SERVER_H_

#include <grpcpp/server.h>

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <vector>

#include "files/tree.h"
#include "placement/ledger.h"
#include "rpc/channel.h"
#include "rpc/endpoint.h"

namespace tune::internal {

// The head's gRPC server. Each worker's session is a node.
class HeadServer final : private wire::Head::Service {
 public:
  // Called on the server's threads, or an attached worker's; for one node,
  // joins and messages come in order. What the last four throw goes back to the
  // caller.
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void OnJoin(NodeId node, const wire::Hello& hello,
                        const std::string& ip) = 0;
    virtual void OnMessages(NodeId node, std::vector<wire::Message> messages,
                            uint64_t count) = 0;
    virtual void OnStop(const wire::StopRequest& request) = 0;
    virtual Tree Find(const wire::TreeRequest& request) = 0;
    // Where to receive a parcel.
    virtual Path StagingPath(const wire::TreeRequest& request) = 0;
    // The parcel is whole and synced, and its node is not dismissed until this
    // returns.
    // Gives the sum of the checkpoint that it is part of, once that is whole.
    virtual TreeSum Accept(const wire::TreeRequest& request,
                           const Path& staging, const TreeSum& sum) = 0;
  };

  // Throws Error if it cannot listen.
  HeadServer(const Path& socket, const std::optional<Cluster>& cluster,
             Listener& listener);
  // Bids all workers farewell.
  ~HeadServer() override;

  // Begins the session of a worker in this process, which couples its own
  // channel to the one returned. It must uncouple before the hub is destroyed.
  std::shared_ptr<Channel> Attach(const wire::Hello& hello);

  // These pass over a node that is gone.
  void Queue(NodeId node, wire::Message message);
  void Acknowledge(NodeId node, uint64_t count);
  bool TakeHeard(NodeId node);
  // Sends what is queued.
  void Flush();
  // Refuses the node from now on. It is told so, if it can still hear, and
  // then stays away for `pause_s`.
  void Dismiss(NodeId node, double pause_s = 0);

 private:
  struct Link {
    NodeId node;
    std::string session;
    Channel channel;
    std::shared_mutex accepting = {};
    bool dismissed = false;  // Guarded by `accepting`.
  };

  grpc::Status Session(
      grpc::ServerContext* context,
      grpc::ServerReaderWriter<wire::Frame, wire::Frame>* stream) override;
  grpc::Status Fetch(grpc::ServerContext* context,
                     grpc::ServerReaderWriter<wire::Chunk, wire::TreeRequest>*
                         stream) override;
  grpc::Status Put(
      grpc::ServerContext* context,
      grpc::ServerReaderWriter<wire::Checkpoint, wire::Chunk>* stream) override;
  grpc::Status Stop(grpc::ServerContext* context,
                    const wire::StopRequest* request,
                    wire::Empty* reply) override;

  std::shared_ptr<Link> Admit(const wire::Hello& hello,
                              const std::string& peer);
  // Needs `mutex_`.
  std::shared_ptr<Link> AddLink(const wire::Hello& hello,
                                const std::string& ip);
  std::shared_ptr<Link> LinkOf(NodeId node);
  // Throws Error if the session is over.
  std::shared_ptr<Link> LinkOf(const std::string& session);

  Listener& listener_;
  const double heartbeat_s_;
  std::mutex mutex_;
  std::condition_variable streams_changed_;
  std::map<NodeId, std::shared_ptr<Link>> links_;
  std::map<std::string, NodeId> nodes_by_session_;
  std::vector<std::shared_ptr<Link>> unflushed_;
  int64_t next_node_ = 0;
  int streams_ = 0;
  bool closing_ = false;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace tune::internal

#endif  // TUNE_RPC_HEAD_SERVER_H_
