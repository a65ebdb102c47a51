// What may change between the runs of one experiment.
#include <fmt/format.h>

#include <set>

#include "spec/spec.h"

namespace tune::internal {
namespace {

void AddChanges(const Json& before, const Json& now, const std::string& key,
                Strings& changes) {
  if (before == now) return;
  if (!before.is_object() || !now.is_object()) {
    const auto show = [](const Json& value) {
      return value.is_null() ? "nothing" : Quote(value);
    };
    changes.push_back(
        fmt::format("{}: {} -> {}", key, show(before), show(now)));
    return;
  }
  std::set<std::string> names;
  for (const Json* side : {&before, &now}) {
    for (const auto& [name, value] : side->items()) names.insert(name);
  }
  for (const std::string& name : names) {
    AddChanges(before.value(name, Json()), now.value(name, Json()),
               key.empty() ? name : fmt::format("{}/{}", key, name), changes);
  }
}

// Gives `before` the new max_t wherever that is no lower, in a wrapped
// scheduler too.
void ExcuseRaisedLimit(Json& before, const Json& now) {
  if (!before.is_object() || !now.is_object()) return;
  const auto old_limit = Field(before).Find("max_t");
  const auto new_limit = Field(now).Find("max_t");
  if (old_limit && new_limit && new_limit->Number() >= old_limit->Number())
    before["max_t"] = now["max_t"];
  if (before.contains("base") && now.contains("base"))
    ExcuseRaisedLimit(before["base"], now["base"]);
}

}  // namespace

Strings DescribeChanges(const Json& before, const Json& now) {
  Strings changes;
  AddChanges(before, now, "", changes);
  return changes;
}

void RefuseChanges(const Json& before, const Spec& now) {
  const Json stored = Parse(Dump(now.stored));
  Strings changes;
  std::string first_key;
  Strings fixed = {"metric",   "mode",      "config",  "seed",
                   "searcher", "scheduler", "stoppers"};
  // They decide which cell a trial's number stands for.
  if (GridSize(*now.space) > 1) fixed.emplace_back("constraints");
  for (const std::string& key : fixed) {
    Json was = before.value(key, Json());
    const Json is = stored.value(key, Json());
    if (key == "scheduler") ExcuseRaisedLimit(was, is);
    AddChanges(was, is, key, changes);
    if (first_key.empty() && !changes.empty()) first_key = key;
  }
  if (changes.empty()) return;
  throw InputError(fmt::format("{} holds this experiment with other settings, "
                               "which cannot change once it has begun:\n  {}\n"
                               "Change them back to resume it, or give it "
                               "another `name` to start a new one.",
                               now.dir.string(), Join(changes, "\n  ")),
                   first_key);
}

}  // namespace tune::internal
