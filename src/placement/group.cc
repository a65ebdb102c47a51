#include "placement/group.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "placement/settings.h"

namespace tune::internal {
namespace {

using AmountReader = std::function<int64_t(const std::string&, const Field&)>;

const Strings& StrategyNames() {
  static const Strings kNames = kStrategyType.Words();
  return kNames;
}

Bundle ReadBundle(const Field& field, const AmountReader& read) {
  Bundle bundle;
  for (const auto& [written, amount] : field.Members()) {
    const std::string name = ResourceName(written);
    if (name == "cpus" || name == "gpus" || name == "num_cpus" ||
        name == "num_gpus") {
      amount.Fail(name.find("cpu") != std::string::npos
                      ? R"(the name is "cpu")"
                      : R"(the name is "gpu")");
    }
    if (!bundle.emplace(name, read(name, amount)).second)
      amount.Fail(name + " is given twice");
  }
  std::erase_if(bundle, [](const auto& entry) { return entry.second == 0; });
  return bundle;
}

PlacementGroup ReadGroup(const Field& field, const AmountReader& read) {
  PlacementGroup group;
  if (field.Find("bundles") || field.Find("strategy") ||
      field.Find("max_cpu_fraction_per_node")) {
    AllowSettings(field, PlacementGroupSettings());
    for (const Field& bundle : field.Get("bundles").Items()) {
      group.bundles.push_back(ReadBundle(bundle, read));
    }
    if (const auto strategy = field.Find("strategy")) {
      group.strategy = static_cast<Strategy>(
          std::ranges::find(StrategyNames(), strategy->OneOf(StrategyNames())) -
          StrategyNames().begin());
    }
    if (const auto fraction = field.Find("max_cpu_fraction_per_node")) {
      group.max_cpu_fraction_per_node = kCpuFractionType.Read(*fraction);
    }
    if (const auto name = field.Find("name")) group.name = name->Name();
  } else {
    group.bundles.push_back(ReadBundle(field, read));
  }
  if (std::ranges::all_of(group.bundles, &Bundle::empty)) {
    field.Expected(
        "a request for more than nothing, or all trials would run at once");
  }
  return group;
}

}  // namespace

std::string ResourceName(const std::string& written) {
  const std::string lower = Lower(written);
  return lower == "cpu" || lower == "gpu" || lower == "memory" ? lower
                                                               : written;
}

std::optional<std::string> ConfigPathIn(const Field& field) {
  const std::string text = FormatValue(field.json());
  if (!field.json().is_string() || !text.starts_with('{') ||
      !text.ends_with('}')) {
    return std::nullopt;
  }
  return text.substr(1, text.size() - 2);
}

int64_t ReadAmount(const std::string& name, const Field& amount) {
  if (name == "memory") return amount.Bytes();
  const double number = amount.NumberIn(0, name == "gpu" ? 4096 : 1e9);
  const int64_t units = std::llround(number * kWhole);
  if (units == 0 && number > 0) amount.Expected("0, or at least 0.0001");
  if (name == "gpu" && units > kWhole && units % kWhole != 0) {
    amount.Expected("a share of one GPU, or whole GPUs");
  }
  // Rounded down, so that three thirds fit in one.
  return std::max<int64_t>(units == 0 ? 0 : 1,
                           static_cast<int64_t>(number * kWhole + 1e-6));
}

int64_t AmountOf(const Bundle& bundle, const std::string& name) {
  const auto found = bundle.find(name);
  return found == bundle.end() ? 0 : found->second;
}

Bundle TotalOf(const PlacementGroup& group) {
  Bundle total;
  for (const Bundle& bundle : group.bundles) {
    for (const auto& [name, amount] : bundle) total[name] += amount;
  }
  return total;
}

Bundle ReadResources(const Field& field) {
  return ReadBundle(field, ReadAmount);
}

PlacementGroup ReadPlacementGroup(const Field& field) {
  return ReadGroup(field, ReadAmount);
}

Json BundleToJson(const Bundle& bundle) {
  Json json = Json::object();
  for (const auto& [name, amount] : bundle) {
    if (name == "memory") {
      json[name] = amount;
    } else if (amount % kWhole == 0) {
      json[name] = amount / kWhole;
    } else {
      json[name] = static_cast<double>(amount) / kWhole;
    }
  }
  return json;
}

Json GroupToJson(const PlacementGroup& group) {
  Json json = {
      {"bundles", Json::array()},
      {"strategy", StrategyNames()[static_cast<size_t>(group.strategy)]}};
  for (const Bundle& bundle : group.bundles)
    json["bundles"].push_back(BundleToJson(bundle));
  if (group.max_cpu_fraction_per_node < 1) {
    json["max_cpu_fraction_per_node"] = group.max_cpu_fraction_per_node;
  }
  if (!group.name.empty()) json["name"] = group.name;
  return json;
}

std::string Describe(const Bundle& bundle) {
  Strings parts;
  for (const auto& [name, amount] : bundle) {
    const auto number = static_cast<double>(amount);
    parts.push_back(name == "memory"
                        ? fmt::format("memory {:.3g}Gi", number / 0x1p30)
                        : fmt::format("{} {}", name, number / kWhole));
  }
  return "{" + Join(parts) + "}";
}

std::string Describe(const PlacementGroup& group) {
  Strings parts;
  for (const Bundle& bundle : group.bundles) parts.push_back(Describe(bundle));
  std::string text = Join(parts, " + ");
  if (parts.size() > 1) {
    text += " (" + StrategyNames()[static_cast<size_t>(group.strategy)] + ")";
  }
  if (group.max_cpu_fraction_per_node < 1) {
    text += fmt::format(" within {} of each node's CPUs",
                        group.max_cpu_fraction_per_node);
  }
  return group.name.empty() ? text : Quote(group.name) + " of " + text;
}

ResourceRequest::ResourceRequest() : least_{.bundles = {{{"cpu", kWhole}}}} {}

ResourceRequest::ResourceRequest(const Field& field) : written_(field.json()) {
  const auto read_with = [&](int64_t named_amount) {
    paths_.clear();
    return ReadGroup(field, [&](const std::string& name, const Field& amount) {
      const auto path = ConfigPathIn(amount);
      if (path) paths_.push_back(*path);
      if (amount.json().is_structured()) {
        amount.Fail(
            "it takes one amount. To tune it, put a parameter into `config`, "
            "and write its \"{name}\" here");
      }
      return path ? named_amount : ReadAmount(name, amount);
    });
  };
  least_ = read_with(1);
  // A named amount may be 0, if something else is asked for besides.
  const bool has_fixed_part =
      std::ranges::any_of(least_.bundles, [](const Bundle& bundle) {
        return std::ranges::any_of(
            bundle, [](const auto& entry) { return entry.second > 1; });
      });
  if (has_fixed_part) least_ = read_with(0);
}

PlacementGroup ResourceRequest::For(const Json& config) const {
  if (paths_.empty()) return least_;
  if (resolve_) return resolve_(config);
  return ReadGroup(
      Field(written_, "resources"),
      [&](const std::string& name, const Field& amount) -> int64_t {
        const auto path = ConfigPathIn(amount);
        if (!path) return ReadAmount(name, amount);
        const Json* value = FindPath(config, *path);
        return value == nullptr ? 0
                                : ReadAmount(name, Field(*value, amount.key()));
      });
}

}  // namespace tune::internal
