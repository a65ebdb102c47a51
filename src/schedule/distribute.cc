#include "schedule/distribute.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "model/result.h"
#include "placement/settings.h"

namespace tune::internal {
namespace {

// Amounts that may be negative, or the product of two large numbers.
using Balance = std::map<std::string, double>;

void Credit(Balance& balance, const Bundle& bundle, double times) {
  for (const auto& [name, amount] : bundle)
    balance[name] += times * static_cast<double>(amount);
}

// By the unit's scarcest resource, rounded down.
int64_t UnitsIn(Balance balance, const Bundle& unit) {
  constexpr double kMost = 0x1p50;
  double units = kMost;
  for (const auto& [name, amount] : unit) {
    units = std::min(units,
                     std::floor(balance[name] / static_cast<double>(amount)));
  }
  return static_cast<int64_t>(std::max(units, -kMost));
}

struct GrowthOptions {
  bool add_bundles = false;
  std::optional<int64_t> increase_by_times;
};

}  // namespace

SettingList DistributorSettings() {
  return {{"add_bundles", takes::Flag(),
           "Grow by new bundles, in place of a larger one.",
           Into<&GrowthOptions::add_bundles>()},
          {"increase_by", kBundleType, "The unit of growth."},
          {"increase_by_times", takes::Integer(-1),
           "The most units that a trial gains.",
           Into<&GrowthOptions::increase_by_times>()},
          {"reserve_resources", kBundleType, "What is never handed out."}};
}

Distributor::Distributor(const Field& options, Study study, bool to_top_job)
    : study_(std::move(study)), to_top_job_(to_top_job) {
  GrowthOptions growth;
  ReadSettings(options, DistributorSettings(), growth);
  add_bundles_ = growth.add_bundles;
  if (growth.increase_by_times > 0) most_units_ = *growth.increase_by_times;
  if (const auto unit = options.Find("increase_by")) {
    increase_by_ = ReadResources(*unit);
    if (increase_by_.empty())
      unit->Expected(R"(some resources, such as {"cpu": 2})");
  }
  if (const auto reserve = options.Find("reserve_resources"))
    reserve_ = ReadResources(*reserve);
}

Bundle Distributor::UnitFor(const PlacementGroup& base) const {
  if (!add_bundles_ && base.bundles.size() > 1) {
    throw Error("trials ask for " + Describe(base) +
                ", and several bundles can grow only with add_bundles");
  }
  if (!increase_by_.empty()) return increase_by_;
  if (add_bundles_) {
    return *std::find_if_not(base.bundles.rbegin(), base.bundles.rend(),
                             std::mem_fn(&Bundle::empty));
  }
  return {{base.bundles[0].contains("gpu") ? "gpu" : "cpu", kWhole}};
}

PlacementGroup Distributor::Grow(PlacementGroup base, int64_t units) const {
  const Bundle unit = UnitFor(base);
  if (add_bundles_) {
    base.bundles.insert(base.bundles.end(), units, unit);
  } else if (units > 0) {
    for (const auto& [name, amount] : unit) {
      int64_t& held = base.bundles[0][name];
      held += units * amount;
      // Beyond one, GPUs come whole.
      if (name == "gpu" && held > kWhole) held -= held % kWhole;
    }
  }
  return base;
}

int64_t Distributor::UnitsAbove(const PlacementGroup& base,
                                const PlacementGroup& group) const {
  Balance added;
  Credit(added, TotalOf(group), 1);
  Credit(added, TotalOf(base), -1);
  return std::max<int64_t>(0, UnitsIn(added, UnitFor(base)));
}

PlacementGroup Distributor::Propose(TrialId id, const LiveObjectives& live,
                                    const Allocations& allocations) const {
  const PlacementGroup base = allocations.BaseOf(id);
  const Bundle unit = UnitFor(base);
  // Trials that are yet to be created have a claim too.
  const auto uncreated = static_cast<double>(allocations.UncreatedTrials());
  Balance free;
  Credit(free, allocations.Cluster(), 1);
  Credit(free, reserve_, -1);
  Credit(free, TotalOf(base), -uncreated);
  Balance above_bases = free;
  std::optional<std::pair<double, TrialId>> top;  // By negated score.
  for (const auto& [other, objective] : live) {
    const PlacementGroup other_base = allocations.BaseOf(other);
    const PlacementGroup group = allocations.GroupOf(other);
    Credit(free, TotalOf(group), -1);
    Credit(above_bases, TotalOf(other_base), -1);
    const std::pair rank(-RankOf(study_.Score(objective.value_or(NAN))), other);
    if (to_top_job_ && (!top || rank < *top) &&
        UnitsAbove(other_base, group) < most_units_)
      top = rank;
  }

  PlacementGroup current = allocations.GroupOf(id);
  const int64_t free_units = UnitsIn(free, unit);
  const bool may_grow = !to_top_job_ || (top && top->second == id);
  if (free_units == 0 || (free_units > 0 && !may_grow)) return current;
  int64_t wanted = UnitsAbove(base, current) + free_units;
  if (free_units > 0 && !to_top_job_) {
    const double share = static_cast<double>(UnitsIn(above_bases, unit)) /
                         (static_cast<double>(live.size()) + uncreated);
    wanted = std::min(wanted, static_cast<int64_t>(std::ceil(share)));
  }
  wanted = std::clamp<int64_t>(wanted, 0, most_units_);

  // What is free may lie on several nodes: take the most that can be placed.
  int64_t placeable = 0;
  while (placeable < wanted) {
    const int64_t middle = wanted - (wanted - placeable) / 2;
    if (allocations.CouldHold(Grow(base, middle))) {
      placeable = middle;
    } else {
      wanted = middle - 1;
    }
  }
  return Grow(base, placeable);
}

}  // namespace tune::internal
