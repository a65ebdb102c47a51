#include "tune/placement_group.h"

#include <cmath>
#include <cstdint>

#include "base/status.h"
#include "placement/group.h"
#include "placement/settings.h"

namespace tune {
namespace {

PlacementGroup PublicGroupOf(const internal::ResourceRequest& request) {
  if (!request.paths().empty()) {
    throw internal::InputError("a placement group has no config to take " +
                               internal::Quote(request.paths().front()) +
                               " from");
  }
  const internal::PlacementGroup& read = request.least();
  PlacementGroup group{
      .strategy = static_cast<PlacementGroup::Strategy>(read.strategy),
      .name = read.name,
      .max_cpu_fraction_per_node = read.max_cpu_fraction_per_node};
  for (const internal::Bundle& bundle : read.bundles)
    group.bundles.push_back(
        internal::BundleToJson(bundle).get<PlacementGroup::Bundle>());
  return group;
}

// The same text for equal groups, valid or not.
std::string CanonicalText(PlacementGroup group) {
  for (PlacementGroup::Bundle& bundle : group.bundles) {
    PlacementGroup::Bundle units;
    for (const auto& [written, amount] : bundle) {
      const std::string name = internal::ResourceName(written);
      const double scale = name == "memory" ? 1 : internal::kWhole;
      // Rounded as ReadAmount does.
      units[name] += std::floor(amount * scale + 1e-6);
    }
    bundle = std::move(units);
  }
  return internal::Dump(group.ToJson());
}

}  // namespace

absl::StatusOr<PlacementGroup> PlacementGroup::FromJson(
    const nlohmann::json& resources) {
  return internal::CatchAsStatus([&] {
    return PublicGroupOf(
        internal::ResourceRequest(internal::Field(resources, "resources")));
  });
}

absl::StatusOr<PlacementGroup> PlacementGroup::FromScaling(
    const nlohmann::json& scaling) {
  return internal::CatchAsStatus([&] {
    return PublicGroupOf(
        internal::ReadScaling(internal::Field(scaling, "scaling")).request);
  });
}

nlohmann::json PlacementGroup::ToJson() const {
  nlohmann::json json = internal::GroupToJson(
      {.strategy = static_cast<internal::Strategy>(strategy), .name = name});
  // Also a fraction that is out of range, so that it is refused where it is
  // used.
  if (max_cpu_fraction_per_node != 1)
    json["max_cpu_fraction_per_node"] = max_cpu_fraction_per_node;
  for (const Bundle& bundle : bundles) {
    nlohmann::json amounts = nlohmann::json::object();
    for (const auto& [resource, amount] : bundle) {
      if (amount == 0) continue;
      const bool is_whole =
          std::abs(amount) < 0x1p62 && amount == std::floor(amount);
      amounts[resource] = is_whole
                              ? nlohmann::json(static_cast<int64_t>(amount))
                              : nlohmann::json(amount);
    }
    json["bundles"].push_back(std::move(amounts));
  }
  return json;
}

bool PlacementGroup::operator==(const PlacementGroup& other) const {
  return CanonicalText(*this) == CanonicalText(other);
}

}  // namespace tune

size_t std::hash<tune::PlacementGroup>::operator()(
    const tune::PlacementGroup& group) const {
  return std::hash<std::string>()(tune::CanonicalText(group));
}
