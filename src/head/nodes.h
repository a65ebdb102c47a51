#ifndef TUNE_HEAD_NODES_H_
#define TUNE_HEAD_NODES_H_

#include <map>
#include <set>
#include <string>

#include "backend/group_layout.h"
#include "core/core.h"
#include "rpc/head_server.h"

namespace tune::internal {

// The workers that have joined, kept in step with the core and the server. For
// the head's thread.
class Nodes {
 public:
  struct Node : Host {
    std::string name;
    std::string identity;

    double silent_s = 0;
    std::set<int64_t> experiments = {};  // Those that it has been told of.

    // Heartbeats are at most a second apart.
    bool is_silent() const { return silent_s > 2.5; }
  };

  // `announce` hears of each node that comes or goes.
  // With `outlive`, daemons outlive their head.
  Nodes(Core& core, HeadServer& server,
        std::function<void(const Announcement&)> announce, bool outlive)
      : core_(core),
        server_(server),
        announce_(std::move(announce)),
        outlive_(outlive) {}

  // For a node of the last head's, on which trials may be running. It is lost
  // unless it joins within the time-out.
  void Await(NodeId id, const NodeJoined& joined);
  // The names of those that are still awaited.
  std::map<NodeId, std::string> Absent() const;
  // Whether a node that has outlived a head may join, as it was never lost.
  bool MayRejoin(NodeId id) const { return outlive_ && !lost_.contains(id); }

  void Join(NodeId id, const wire::Hello& hello, const std::string& ip);
  // Its trials go back to the queue, and whatever it still sends is refused.
  void Lose(NodeId id, const std::string& why);
  // As Lose, for a node that nobody meant to go.
  void LoseToCrash(NodeId id, const std::string& why);
  // Counts `seconds` against each daemon that has not been heard from.
  void CountSilence(double seconds, double timeout_s);

  // Null once it is lost.
  Node* Find(NodeId id);
  // As `tunectl status` shows it; null once it is lost.
  Json StatusOf(NodeId id) const;
  // What is free on those that take trials, with a zero for what is used up.
  Json AvailableResources() const;

 private:
  // An awaited node.
  struct Absentee {
    NodeJoined joined;
    double silent_s = 0;
  };

  Core& core_;
  HeadServer& server_;
  std::function<void(const Announcement&)> announce_;
  std::map<NodeId, Node> nodes_;
  bool outlive_;
  std::map<NodeId, Absentee> absent_;
  std::set<NodeId> lost_;  // Only with `outlive_`.
};

}  // namespace tune::internal

#endif  // TUNE_HEAD_NODES_H_
