#ifndef TUNE_PLACEMENT_LEDGER_H_
#define TUNE_PLACEMENT_LEDGER_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "placement/group.h"

namespace tune::internal {

// One session of one worker: a worker that rejoins gets a new id.
enum class NodeId : int64_t {};
using NodeSet = std::set<NodeId>;

// Where one bundle is reserved: its node, and its GPUs there.
struct Grant {
  NodeId node{};
  Bundle bundle;
  std::vector<int> gpus;  // Positions among the node's cards.
};

// A grant for each bundle of a group, in order.
using Reservation = std::vector<Grant>;

// Which resources the nodes have, and which are free. GPUs are counted card by
// card, so two shares of 0.6 never make up a third. A bundle goes to the
// fullest node that holds it, which keeps room for large ones, and is found
// without looking at the others. The core owns the cluster's; not thread-safe.
class Ledger {
 public:
  struct Node {
    std::string name;
    Bundle total;
    Bundle free;
    std::vector<int64_t> free_by_gpu;
    bool draining = false;
  };

  void AddNode(NodeId id, std::string name, const Bundle& total);
  // Nothing more is placed on the node, and it leaves total().
  void DrainNode(NodeId id);
  void RemoveNode(NodeId id);
  const Bundle& total() const { return total_; }
  const std::map<NodeId, Node>& nodes() const { return nodes_; }

  // All of the group, or nothing. Here and below, nothing goes to `avoided`.
  std::optional<Reservation> Reserve(const PlacementGroup& group,
                                     const NodeSet& avoided = {});
  // Takes the very grants that an earlier ledger gave.
  void Restore(const Reservation& reservation) { AdjustFree(reservation, -1); }
  // Grants on nodes that have left are passed over.
  void Release(const Reservation& reservation);

  // Leaves the ledger as it was.
  bool FitsNow(const PlacementGroup& group, const NodeSet& avoided = {});
  // Whether it would fit if nothing else ran.
  bool FitsWhenIdle(const PlacementGroup& group,
                    const NodeSet& avoided = {}) const;

  // The request beside what each node has.
  std::string ExplainMisfit(const PlacementGroup& group) const;

  // For each resource, the nodes that have some free and take trials, fullest
  // first.
  using FreeIndex = std::map<std::string, std::set<std::pair<int64_t, NodeId>>>;

 private:
  void AddToIndex(NodeId id, const Node& node);
  void RemoveFromIndex(NodeId id, const Node& node);
  void AdjustFree(const Reservation& reservation, int sign);
  std::optional<Reservation> Find(const PlacementGroup& group,
                                  const NodeSet& avoided);

  std::map<NodeId, Node> nodes_;
  FreeIndex free_index_;
  mutable std::map<NodeSet, std::map<PlacementGroup, bool>> fits_when_idle_;
  Bundle total_;
};

}  // namespace tune::internal

#endif  // TUNE_PLACEMENT_LEDGER_H_
