// What a trial holds, as a C++ value. Link `tune::tune`.
#ifndef TUNE_TUNE_PLACEMENT_GROUP_H_
#define TUNE_TUNE_PLACEMENT_GROUP_H_

#include <cstddef>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace tune {

// Bundles that are reserved together or not at all. It converts to JSON, so it
// can stand as an experiment's `resources`, and is checked there.
//
// Two are equal, and hash alike, whatever their zero amounts and the letter
// case of "cpu", "gpu" and "memory". Amounts count to 1/10,000. The order of
// the bundles matters, as the trial's process runs in the first.
struct PlacementGroup {
  // Amounts by name, such as {{"cpu", 2}, {"gpu", 0.5}}. Memory is in bytes.
  using Bundle = std::map<std::string, double>;
  enum class Strategy { kPack, kSpread, kStrictPack, kStrictSpread };

  // These take what `resources` and `scaling` hold in experiment.json, though
  // with no value from `config`. Otherwise InvalidArgument.
  static absl::StatusOr<PlacementGroup> FromJson(
      const nlohmann::json& resources);
  static absl::StatusOr<PlacementGroup> FromScaling(
      const nlohmann::json& scaling);

  // Always with "bundles" and "strategy".
  nlohmann::json ToJson() const;

  bool operator==(const PlacementGroup& other) const;

  std::vector<Bundle> bundles = {};
  Strategy strategy = Strategy::kPack;
  std::string name = {};  // `tunectl status` shows it.
  double max_cpu_fraction_per_node = 1;
};

// NOLINTNEXTLINE(readability-identifier-naming): nlohmann/json calls it.
inline void to_json(nlohmann::json& json, const PlacementGroup& group) {
  json = group.ToJson();
}

}  // namespace tune

template <>
struct std::hash<tune::PlacementGroup> {
  size_t operator()(const tune::PlacementGroup& group) const;
};

#endif  // TUNE_TUNE_PLACEMENT_GROUP_H_
