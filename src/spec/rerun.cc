#include "spec/rerun.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>
#include <string>

#include "base/error.h"
#include "model/ranking_settings.h"

namespace tune::internal {
namespace {

// The keys of those of the two values that are objects.
std::set<std::string> NamesInEither(const Json& before, const Json& now) {
  std::set<std::string> names;
  for (const Json* side : {&before, &now}) {
    if (!side->is_object()) continue;
    for (const auto& [name, value] : side->items()) names.insert(name);
  }
  return names;
}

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
  for (const std::string& name : NamesInEither(before, now)) {
    AddChanges(before.value(name, Json()), now.value(name, Json()),
               key.empty() ? name : fmt::format("{}/{}", key, name), changes);
  }
}

Json MemberOrNull(const Json& object, const std::string& name) {
  return object.is_object() ? object.value(name, Json()) : Json();
}

bool HasRisen(const Json& before, const Json& now) {
  const auto read = [](const Json& value) -> std::optional<double> {
    const std::string text = FormatValue(value);
    const auto number = ParseNumber(text);
    return number ? number->get<double>() : ParseDuration(text);
  };
  const auto old_number = read(before);
  const auto new_number = read(now);
  return old_number && new_number && *new_number >= *old_number;
}

// Adds the changes that `setting` forbids in the value at `key`. `rule` is that
// of the object which holds it.
void AddForbidden(const Setting& setting, OnRerun rule, const Json& before,
                  const Json& now, const std::string& key, bool has_grid,
                  Strings& changes) {
  if (before == now) return;
  if (setting.on_rerun != OnRerun::kAsParent) rule = setting.on_rerun;
  if (rule == OnRerun::kFixedForGrids)
    rule = has_grid ? OnRerun::kFixed : OnRerun::kMayChange;
  if (rule == OnRerun::kMayRise && HasRisen(before, now)) return;
  if (rule != OnRerun::kMayChange && !(before.is_object() && now.is_object()))
    return AddChanges(before, now, key, changes);

  const SettingList members =
      setting.type.KeysIn(now.is_object() ? now : before);
  constexpr Setting kUndeclared = {};
  for (const std::string& name : NamesInEither(before, now)) {
    const Setting* member = FindSetting(members, name);
    AddForbidden(member == nullptr ? kUndeclared : *member, rule,
                 MemberOrNull(before, name), MemberOrNull(now, name),
                 fmt::format("{}/{}", key, name), has_grid, changes);
  }
}

}  // namespace

Strings DescribeChanges(const Json& before, const Json& now) {
  Strings changes;
  AddChanges(before, now, "", changes);
  return changes;
}

Strings ForbiddenChanges(const Setting& setting, const Json& before,
                         const Json& now, bool has_grid) {
  Strings changes;
  AddForbidden(setting, OnRerun::kMayChange, MemberOrNull(before, setting.name),
               MemberOrNull(now, setting.name), setting.name, has_grid,
               changes);
  return changes;
}

void RefuseChanges(const Json& before, const Spec& now) {
  RequireRepeatsToStay(before, now.rules);
  const Json stored = Parse(Dump(now.stored));
  SettingList settings = ExperimentSettings();
  // No file has this key: the record keeps the names of a program's stoppers.
  settings.push_back({.name = "stoppers", .on_rerun = OnRerun::kFixed});
  // The first change is blamed, so those that are always forbidden lead.
  std::ranges::stable_partition(settings, [](const Setting& setting) {
    return setting.on_rerun != OnRerun::kFixedForGrids;
  });
  const bool has_grid = GridSize(*now.space) > 1;
  Strings changes;
  std::string first_key;
  for (const Setting& setting : settings) {
    const Strings own = ForbiddenChanges(setting, before, stored, has_grid);
    if (changes.empty()) first_key = setting.name;
    changes.insert(changes.end(), own.begin(), own.end());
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
