#ifndef TUNE_HEAD_NODES_H_
#define TUNE_HEAD_NODES_H_

#include <map>
#include <set>
#include <string>

#include "backend/group_layout.h"
#include "core/core.h"
#include "rpc/head_server.h"

namespace tune::internal {

// The workers that have joined, kept in step with the core and the hub. For the
// head's thread.
class Nodes {
 public:
  struct Node : Host {
    std::string name;
    std::string identity;

    double silent_s = 0;
    std::set<int64_t> experiments = {};  // Those that it has been told of.
  };

  // `tell` gets a line for the user about each daemon that comes or goes.
  Nodes(Core& core, HeadServer& server,
        std::function<void(const std::string&)> tell)
      : core_(core), server_(server), tell_(std::move(tell)) {}

  void Join(NodeId id, const wire::Hello& hello, const std::string& ip);
  // Its trials go back to the queue, and whatever it still sends is refused.
  void Lose(NodeId id, const std::string& why);
  // Counts `seconds` against each daemon that has not been heard from.
  void CountSilence(double seconds, double timeout_s);

  // Null once it is lost.
  Node* Find(NodeId id);
  // Adds "nodes" and "resources" to a live status.
  void Describe(Json& live) const;

 private:
  Core& core_;
  HeadServer& server_;
  std::function<void(const std::string&)> tell_;
  std::map<NodeId, Node> nodes_;
};

}  // namespace tune::internal

#endif  // TUNE_HEAD_NODES_H_
