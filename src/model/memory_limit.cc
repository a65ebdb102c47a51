#include "model/memory_limit.h"

#include <algorithm>
#include <string>

#include "base/error.h"
#include "base/text.h"

namespace tune::internal {
namespace {

bool NamesMemory(const Field& root, const char* key) {
  const auto request = root.Find(key);
  const Json amounts = request ? request->json().flatten() : Json::object();
  for (const auto& [path, amount] : amounts.items()) {
    if (Lower(path).ends_with("/memory")) return true;
  }
  return false;
}

}  // namespace

void RequireMemoryToEnforce(const Rules& rules, const PlacementGroup& request) {
  if (!rules.failure.enforce_memory) return;
  const bool first_is_idle = rules.group && rules.group->first_bundle_idle &&
                             request.bundles.size() > 1;
  if (std::any_of(request.bundles.begin() + (first_is_idle ? 1 : 0),
                  request.bundles.end(), [](const Bundle& bundle) {
                    return bundle.contains("memory");
                  }))
    return;
  throw InputError(
      std::string("failure.enforce_memory: there is no limit to enforce, as ") +
      (rules.group ? "no rank asks" : "the trial does not ask") +
      R"( for memory. Add an amount such as "memory": "4Gi" to )" +
      (rules.group ? "each rank's resources" : "its resources"));
}

void RequireMemoryToEnforce(const Rules& rules, const Field& root) {
  if (!rules.failure.enforce_memory || rules.computed_requests) return;
  // An amount that comes from the config is judged trial by trial.
  if (!rules.resources.paths().empty() &&
      (NamesMemory(root, "resources") || NamesMemory(root, "scaling")))
    return;
  RequireMemoryToEnforce(rules, rules.resources.least());
}

}  // namespace tune::internal
