// The built-in policies of `resource_changing`, after Ray Tune's
// DistributeResources and DistributeResourcesToTopJob.
#ifndef TUNE_SCHEDULE_DISTRIBUTE_H_
#define TUNE_SCHEDULE_DISTRIBUTE_H_

#include <limits>
#include <map>
#include <optional>

#include "base/setting.h"
#include "model/allocations.h"
#include "tune/fact.h"

namespace tune::internal {

// The live trials, each with the last objective that it reported.
using LiveObjectives = std::map<TrialId, std::optional<double>>;

SettingList DistributorSettings();

// Hands out what is free, in whole units, on top of each trial's base.
class Distributor {
 public:
  // Reads DistributorSettings.
  // With `to_top_job` only the best trial grows; else each gets an even share.
  Distributor(const Field& options, Study study, bool to_top_job);

  // The group that `id` should have. Costs O(live trials). Throws Error if the
  // options do not suit its base.
  PlacementGroup Propose(TrialId id, const LiveObjectives& live,
                         const Allocations& allocations) const;

  bool adds_bundles() const { return add_bundles_; }

 private:
  Bundle UnitFor(const PlacementGroup& base) const;
  PlacementGroup Grow(PlacementGroup base, int64_t units) const;
  int64_t UnitsAbove(const PlacementGroup& base,
                     const PlacementGroup& group) const;

  Study study_;
  bool to_top_job_;
  bool add_bundles_ = false;
  Bundle increase_by_;
  int64_t most_units_ = std::numeric_limits<int64_t>::max();
  Bundle reserve_;
};

}  // namespace tune::internal

#endif  // TUNE_SCHEDULE_DISTRIBUTE_H_
