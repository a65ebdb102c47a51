#include "spec/rerun.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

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

// A top-level key with changes that a plain rerun refuses.
struct ChangedKey {
  std::string name;
  Strings changes;
  std::string why_not_amendable;  // Empty if it is.
};

bool ReplaysASchedule(const Json& settings) {
  return MemberOrNull(MemberOrNull(settings, "scheduler"), "type") ==
         "pbt_replay";
}

std::string WhyNotAmendable(const Setting& setting, const Json& before,
                            const Json& now) {
  const std::string name = setting.name;
  if (name == "scheduler" &&
      (ReplaysASchedule(before) || ReplaysASchedule(now)))
    return "pbt_replay's one trial follows one schedule from its first step";
  if (setting.amendable) return "";
  if (name == "seed") return "the trials so far were drawn from it";
  if (name == "stoppers") return "their verdicts so far would stand";
  return "the trials so far were ranked, stopped and kept by it";
}

// The first is blamed, so those that are always forbidden lead.
std::vector<ChangedKey> ChangedKeys(const Json& before, const Spec& now) {
  const Json stored = Parse(Dump(now.stored));
  SettingList settings = ExperimentSettings();
  // No file has this key: the record keeps the names of a program's stoppers.
  settings.push_back({.name = "stoppers", .on_rerun = OnRerun::kFixed});
  std::ranges::stable_partition(settings, [](const Setting& setting) {
    return setting.on_rerun != OnRerun::kFixedForGrids;
  });
  const bool has_grid = GridSize(*now.space) > 1;
  std::vector<ChangedKey> keys;
  for (const Setting& setting : settings) {
    Strings changes = ForbiddenChanges(setting, before, stored, has_grid);
    if (changes.empty()) continue;
    keys.push_back({setting.name, std::move(changes),
                    WhyNotAmendable(setting, before, stored)});
  }
  return keys;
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

Strings AmendedKeys(const Json& before, const Spec& now) {
  Strings keys;
  for (const ChangedKey& key : ChangedKeys(before, now)) {
    if (key.why_not_amendable.empty()) keys.push_back(key.name);
  }
  return keys;
}

void RefuseChanges(const Json& before, const Spec& now) {
  RequireRepeatsToStay(before, now.rules);
  std::vector<ChangedKey> keys = ChangedKeys(before, now);
  const auto is_amendable = [](const ChangedKey& key) {
    return key.why_not_amendable.empty();
  };
  if (now.may_amend) std::erase_if(keys, is_amendable);
  if (keys.empty()) return;
  Strings changes;
  for (const ChangedKey& key : keys)
    changes.insert(changes.end(), key.changes.begin(), key.changes.end());
  const auto unsound = std::ranges::find_if_not(keys, is_amendable);
  const std::string amending =
      unsound == keys.end()
          ? "To go on with the new settings and keep its trials, add --amend "
            "(the option `amend` in Python and C++)."
          : fmt::format("Amending cannot change `{}`, as {}.", unsound->name,
                        unsound->why_not_amendable);
  throw InputError(
      fmt::format(
          "{} holds this experiment with other settings, which cannot change "
          "once it has begun:\n  {}\n"
          "Change them back to resume it, or give it another `name` "
          "to start a new one.\n{}",
          now.dir.string(), Join(changes, "\n  "), amending),
      keys[0].name);
}

}  // namespace tune::internal
