#include "placement/settings.h"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

namespace tune::internal {
namespace {

constexpr const char* kFromConfigSchema =
    R"({"type": "string", "pattern": "^\\{.+\\}$"})";

// The keys of `scaling` that say how many bundles to make, and of what.
struct ScalingOptions {
  int64_t num_workers = 1;
  std::optional<bool> use_gpu;
};

// The keys that `resources` and `scaling` share.
SettingList SpreadSettings() {
  return {{"strategy", kStrategyType, "Where the bundles go. Default: pack."},
          {"max_cpu_fraction_per_node", kCpuFractionType,
           "The share of a node's CPUs beyond which it takes none."},
          {"name", takes::Name(), "What `status` calls the placement group."}};
}

SettingList ScalingSettings() {
  return JoinSettings(
      {{{"num_workers", takes::Integer(1, 100000).Or(kFromConfigSchema),
         "How many ranks, or a \"{name}\" from config.",
         Into<&ScalingOptions::num_workers>()},
        {"resources_per_worker", kBundleType.Or(kFromConfigSchema),
         "What each rank holds. It, or an amount in it, may be a \"{name}\" "
         "from config."},
        {"use_gpu", takes::Flag(),
         "Give each rank a GPU, unless resources_per_worker says how much.",
         Into<&ScalingOptions::use_gpu>()},
        {"trainer_resources", kBundleType,
         "A first bundle, which is reserved and runs no process."}},
       SpreadSettings()});
}

Json WorkerBundle(const Field& scaling, std::optional<bool> use_gpu) {
  const auto given = scaling.Find("resources_per_worker");
  Json bundle = {{"cpu", 1}, {"gpu", use_gpu.value_or(false) ? 1 : 0}};
  if (!given) return bundle;

  for (const auto& [name, amount] : given->Members()) {
    bundle[ResourceName(name)] = amount.json();
    if (ResourceName(name) != "gpu" || !use_gpu ||
        (amount.json() != 0) == *use_gpu)
      continue;
    amount.Fail(*use_gpu ? "it is 0, but use_gpu is true"
                         : "it asks for GPUs, but use_gpu is false");
  }
  // Read here, so that a bad amount is blamed on its own key.
  const ResourceRequest checked(Field(bundle, given->key()));
  return bundle;
}

// Only its amounts may come from the config.
Scaling ReadFixedScaling(const Field& scaling) {
  ScalingOptions options;
  ReadSettings(scaling, ScalingSettings(), options);
  Json bundles = Json::array();
  const auto trainer = scaling.Find("trainer_resources");
  const bool has_trainer = trainer && !ReadResources(*trainer).empty();
  if (has_trainer) bundles.push_back(trainer->json());
  bundles.insert(bundles.end(), options.num_workers,
                 WorkerBundle(scaling, options.use_gpu));
  Json request = {{"bundles", bundles}};
  for (const Setting& setting : SpreadSettings()) {
    if (const auto value = scaling.Find(setting.name))
      request[setting.name] = value->json();
  }
  return {ResourceRequest(Field(request, scaling.key())), has_trainer};
}

}  // namespace

SettingList PlacementSettings() {
  return {
      {"resources",
       takes::Object(PlacementGroupSettings).Or(kBundleType.schema),
       "What each trial holds: amounts of cpu, gpu, memory or any resource of "
       "your own, or bundles of these. An amount may be a \"{name}\" from "
       "config. Default: one CPU."},
      {"scaling", takes::Object(ScalingSettings),
       "Shorthand for the bundles and the group of a data-parallel trial."}};
}

SettingList PlacementGroupSettings() {
  return JoinSettings({{{.name = "bundles",
                         .type = kBundleType.List(1),
                         .help = "Reserved together or not at all.",
                         .required = true}},
                       SpreadSettings()});
}

Scaling ReadScaling(const Field& scaling) {
  AllowSettings(scaling, ScalingSettings());
  std::map<std::string, std::string> named;  // Config paths, by key.
  for (const char* key : {"num_workers", "resources_per_worker"}) {
    const auto given = scaling.Find(key);
    if (const auto path = given ? ConfigPathIn(*given) : std::nullopt)
      named[key] = *path;
  }
  if (const auto count = scaling.Find("num_workers");
      count && count->json().is_structured()) {
    count->Fail(
        "it takes one number. To tune it, put a parameter into `config`, and "
        "write its \"{name}\" here");
  }
  if (named.empty()) return ReadFixedScaling(scaling);

  Json least = scaling.json();
  if (named.contains("num_workers")) least["num_workers"] = 1;
  if (named.contains("resources_per_worker")) {
    Json& bundle = least["resources_per_worker"];
    const Json amount = std::exchange(bundle, Json::object());
    bundle["cpu"] = amount;
    if (least.value("use_gpu", Json()) == true) bundle["gpu"] = amount;
  }
  Scaling read = ReadFixedScaling(Field(least, scaling.key()));
  Strings paths = read.request.paths();
  for (const auto& [key, path] : named) paths.push_back(path);
  read.request = ResourceRequest(
      read.request.least(), std::move(paths),
      [written = scaling.json(), named](const Json& config) {
        Json filled = written;
        for (const auto& [key, path] : named) {
          const Json* value = FindPath(config, path);
          if (value == nullptr || value->is_null())
            Field(written, "scaling")
                .Get(key)
                .Fail("this trial's config has no " + Quote(path));
          filled[key] = *value;
        }
        return ReadFixedScaling(Field(filled, "scaling")).request.For(config);
      });
  return read;
}

}  // namespace tune::internal
