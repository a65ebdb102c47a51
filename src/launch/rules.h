#ifndef TUNE_LAUNCH_RULES_H_
#define TUNE_LAUNCH_RULES_H_

#include <string>

#include "base/setting.h"
#include "placement/group.h"

namespace tune::internal {

// The key `cluster`.
SettingList LaunchSettings();

// An experiment's `cluster`.
struct LaunchRules {
  enum class Type { kSlurm, kKubernetes };

  // Throws InputError. By default a worker is the least that can serve `trial`.
  static LaunchRules Read(const Field& field, const PlacementGroup& trial);
  bool operator==(const LaunchRules&) const = default;

  Type type = Type::kSlurm;
  int64_t max_workers = 4;
  Bundle resources;  // Each worker's.
  double idle_s = 60;
  double outlive_s = 0;
  std::string address;  // HOST or HOST:PORT; may be empty.
  std::string program;  // tunectl on the nodes; may be empty.

  // Slurm's.
  std::string partition;
  std::string time;
  Strings options;

  // Kubernetes's.
  std::string image;
  std::string pod_namespace;
  Json pod_spec = Json::object();
  Json container = Json::object();
};

}  // namespace tune::internal

#endif  // TUNE_LAUNCH_RULES_H_
