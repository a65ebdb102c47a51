// What a trial asks of the machines.
#ifndef TUNE_PLACEMENT_GROUP_H_
#define TUNE_PLACEMENT_GROUP_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "base/field.h"

namespace tune::internal {

// Amounts are whole numbers of 1/10,000, so that fractions add up exactly.
// Memory is in bytes.
inline constexpr int64_t kWhole = 10000;

// Amounts by resource name, none of them zero.
using Bundle = std::map<std::string, int64_t>;

enum class Strategy { kPack, kSpread, kStrictPack, kStrictSpread };

// Bundles that are reserved together or not at all. The trial's process runs in
// the first, which may be empty.
struct PlacementGroup {
  std::vector<Bundle> bundles;
  Strategy strategy = Strategy::kPack;
  // It takes no CPU that would put more than this share of a node's in use,
  // though one CPU may always be.
  double max_cpu_fraction_per_node = 1;
  std::string name = {};

  // The name is only shown, so no trial is restarted for another.
  auto key() const {
    return std::tie(bundles, strategy, max_cpu_fraction_per_node);
  }
  auto operator<=>(const PlacementGroup& other) const {
    return key() <=> other.key();
  }
  bool operator==(const PlacementGroup& other) const {
    return key() == other.key();
  }
};

// "cpu", "gpu" and "memory" in any letter case; other names as they are.
std::string ResourceName(const std::string& written);
// The path in "{path}", which names a value of the config.
std::optional<std::string> ConfigPathIn(const Field& field);
int64_t ReadAmount(const std::string& name, const Field& amount);
int64_t AmountOf(const Bundle& bundle, const std::string& name);
// The sum of its bundles.
Bundle TotalOf(const PlacementGroup& group);

// These throw InputError. A group may be written as its only bundle.
Bundle ReadResources(const Field& field);
PlacementGroup ReadPlacementGroup(const Field& field);

// In the user's units, such as {"cpu": 2, "gpu": 0.5}.
Json BundleToJson(const Bundle& bundle);
// Always with "bundles" and "strategy".
Json GroupToJson(const PlacementGroup& group);
std::string Describe(const Bundle& bundle);
std::string Describe(const PlacementGroup& group);

// An experiment's `resources`, in which amounts may name config values.
class ResourceRequest {
 public:
  // One CPU.
  ResourceRequest();
  // Throws InputError.
  explicit ResourceRequest(const Field& field);
  // One whose very shape depends on the config.
  using Resolver = std::function<PlacementGroup(const Json& config)>;
  ResourceRequest(PlacementGroup least, Strings paths, Resolver resolve)
      : paths_(std::move(paths)),
        least_(std::move(least)),
        resolve_(std::move(resolve)) {}

  // Throws InputError if the config gives a bad amount. An inactive key gives
  // 0.
  PlacementGroup For(const Json& config) const;

  // The request with each named amount at its least: no trial fits unless this
  // does.
  const PlacementGroup& least() const { return least_; }

  // The config paths that amounts name.
  const Strings& paths() const { return paths_; }

 private:
  Json written_;
  Strings paths_;
  PlacementGroup least_;
  Resolver resolve_;
};

}  // namespace tune::internal

#endif  // TUNE_PLACEMENT_GROUP_H_
