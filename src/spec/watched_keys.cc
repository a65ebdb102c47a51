#include "spec/watched_keys.h"

#include <string>

#include "schedule/options.h"

namespace tune::internal {

std::vector<WatchedKey> WatchedKeysOf(const Spec& spec) {
  std::vector<WatchedKey> keys;
  // A scheduler may wrap another, as its `base`.
  std::string place = "scheduler/";
  for (const Json* options = &spec.stored["scheduler"];
       options != nullptr && options->is_object();
       options = FindPath(*options, "base"), place += "base/") {
    if (const Json key = options->value(kTimeAttr.name, Json());
        key.is_string())
      keys.push_back({key, place + kTimeAttr.name});
  }
  if (const std::string& score = spec.rules.checkpoint.score; !score.empty())
    keys.push_back({score, "checkpoint/score"});
  for (const Column& column :
       spec.progress.metrics.value_or(std::vector<Column>())) {
    // The table shows a result's config too.
    if (!column.key.starts_with("config/"))
      keys.push_back({column.key, "progress/metrics", false});
  }
  return keys;
}

}  // namespace tune::internal
