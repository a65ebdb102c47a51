#ifndef TUNE_CORE_REQUESTS_H_
#define TUNE_CORE_REQUESTS_H_

#include <map>
#include <set>
#include <utility>

#include "core/journal.h"
#include "model/allocations.h"
#include "placement/ledger.h"

namespace tune::internal {

// What an experiment's trials ask of the nodes, and what they hold. The
// constructor's arguments must outlive it.
class Requests : public Allocations {
 public:
  Requests(const Rules& rules, Journal& journal, const Ledger& ledger)
      : rules_(rules), journal_(journal), ledger_(ledger) {}

  const Bundle& Cluster() const override { return ledger_.total(); }
  bool CouldHold(const PlacementGroup& group) const override {
    return ledger_.FitsWhenIdle(group, closed_nodes_);
  }
  PlacementGroup BaseOf(TrialId id) const override;
  PlacementGroup GroupOf(TrialId id) const override;
  int64_t UncreatedTrials() const override;

  // For its next attempt. A trial that has grown falls back on its base once
  // the nodes could no longer hold it. Throws InputError.
  PlacementGroup NextOf(TrialId id) const;
  // Whether one trial may be created with another request than the next.
  bool BasesDiffer() const;

  // Whether a kResize would change anything and can be granted. The user is
  // told of each group that cannot.
  bool Admit(const Action& resize);

  void Hold(TrialId id, PlacementGroup group);
  void Release(TrialId id);
  // The sum of what is held.
  const Bundle& holdings() const { return holdings_; }

  // The searcher has no more trials to offer.
  bool exhausted() const { return exhausted_; }
  void set_exhausted(bool exhausted) { exhausted_ = exhausted; }

  // Those that take none of this experiment's trials for now.
  const NodeSet& closed_nodes() const { return closed_nodes_; }
  void set_closed_nodes(NodeSet nodes) { closed_nodes_ = std::move(nodes); }

 private:
  const Rules& rules_;
  Journal& journal_;
  const Ledger& ledger_;
  std::map<TrialId, PlacementGroup> held_;
  Bundle holdings_;
  NodeSet closed_nodes_;
  std::set<PlacementGroup> refused_;
  bool exhausted_ = false;
};

}  // namespace tune::internal

#endif  // TUNE_CORE_REQUESTS_H_
