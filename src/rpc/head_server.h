#ifndef TUNE_RPC_HEAD_SERVER_H_
#define TUNE_RPC_HEAD_SERVER_H_

#include <grpcpp/server.h>

#include <atomic>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "files/tree.h"
#include "placement/ledger.h"
#include "rpc/channel.h"
#include "rpc/endpoint.h"
#include "steering.grpc.pb.h"

namespace tune::internal {

// The head's gRPC server: it keeps a Channel for each worker's session, which
// is one node, and carries files in both directions. The head owns it.
// Thread-safe. No call that the head's loop makes waits for the disk or the
// network.
class HeadServer final : private wire::Head::Service,
                         private wire::LiveRun::Service {
 public:
  // Called on the server's threads, or an attached worker's; for one node,
  // joins and messages come in order. What the last five throw goes back to the
  // caller.
  class Listener {
   public:
    virtual ~Listener() = default;
    // Whether the worker is to keep its trials for another head, and not join.
    virtual bool TurnsAway(const wire::Hello& /*hello*/) { return false; }
    virtual void OnJoin(NodeId node, const wire::Hello& hello,
                        const std::string& ip) = 0;
    virtual void OnMessages(NodeId node, std::vector<wire::Message> messages,
                            uint64_t count) = 0;
    virtual void OnStop(const wire::StopRequest& request) = 0;
    // Returns what to tell the user.
    virtual std::string OnSteer(const wire::SteerRequest& request) = 0;
    // The files that a worker asks for.
    virtual Tree Find(const wire::TreeRequest& request) = 0;
    // Where to receive an upload.
    virtual Path StagingPath(const wire::TreeRequest& request) = 0;
    // The upload is whole, and synced if it is a checkpoint. Its node may be
    // dismissed during this call, and the trial started elsewhere, so a
    // TrialLock must guard what it replaces. Gives the sum of the checkpoint
    // that it is part of, once that is whole.
    virtual TreeSum Accept(const wire::TreeRequest& request,
                           const Path& staging, const TreeSum& sum) = 0;
  };

  // Throws Error if it cannot listen.
  HeadServer(const Path& socket, const std::optional<Cluster>& cluster,
             Listener& listener);
  // Ends every worker's session, unless LeaveSessions has been called.
  ~HeadServer() override;

  // Begins the session of a worker in this process, which joins its own
  // channel to the one returned by a Channel::LocalLink. That must end before
  // this server does.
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

  // Workers keep their sessions, for the next head.
  void LeaveSessions();

 private:
  // The head's end of one session.
  struct Link {
    NodeId node;
    std::string session;
    Channel channel;
    // False while the worker may have attempts that this head has given up.
    std::atomic<bool> may_transfer = true;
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
  grpc::Status Steer(grpc::ServerContext* context,
                     const wire::SteerRequest* request,
                     wire::SteerReply* reply) override;

  std::shared_ptr<Link> Admit(const wire::Hello& hello,
                              const std::string& peer);
  // Needs `mutex_`.
  std::shared_ptr<Link> AddLink(const wire::Hello& hello,
                                const std::string& ip);
  std::shared_ptr<Link> LinkOf(NodeId node);
  // Throws LinkError if the session is over.
  void RequireSession(const std::string& session);

  Listener& listener_;
  const double heartbeat_s_;
  const double outlive_s_;
  std::mutex mutex_;
  std::condition_variable streams_changed_;
  std::map<NodeId, std::shared_ptr<Link>> links_;
  std::map<std::string, NodeId> nodes_by_session_;
  std::vector<std::shared_ptr<Link>> unflushed_;
  int64_t next_node_ = 0;
  int streams_ = 0;
  bool closing_ = false;
  std::atomic<bool> has_had_request_ = false;  // To stop or to steer.
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace tune::internal

#endif  // TUNE_RPC_HEAD_SERVER_H_
