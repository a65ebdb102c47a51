// The keys that say what a trial holds.
#ifndef TUNE_PLACEMENT_SETTINGS_H_
#define TUNE_PLACEMENT_SETTINGS_H_

#include "base/setting.h"
#include "placement/group.h"

namespace tune::internal {

// In the order of Strategy.
inline constexpr SettingType kStrategyType =
    takes::OneOf("pack|spread|strict_pack|strict_spread");
inline constexpr SettingType kCpuFractionType = takes::NumberAbove(0, 1);
inline constexpr SettingType kBundleType = takes::Custom(
    R"({"type": "object", "additionalProperties": {"type": ["number", "string"]}})");

// `resources` and `scaling`.
SettingList PlacementSettings();
// The keys of `resources` when it lists bundles.
SettingList PlacementGroupSettings();

// What `scaling` stands for.
struct Scaling {
  ResourceRequest request;
  bool first_bundle_idle = false;  // It is `trainer_resources`.
};

// Throws InputError.
Scaling ReadScaling(const Field& scaling);

}  // namespace tune::internal

#endif  // TUNE_PLACEMENT_SETTINGS_H_
