#include "follow/progress.h"

namespace tune::internal {
namespace {

SettingList ColumnSettings() {
  constexpr SettingType kColumns = takes::Name().List().Or(
      R"({"type": "object", "additionalProperties": {"type": "string"}})");
  return {{"metrics", kColumns, "The reported keys to show."},
          {"params", kColumns, "The parameters to show."}};
}

// A list of keys, or an object of keys and their labels.
std::optional<std::vector<Column>> ReadColumns(
    const std::optional<Field>& given) {
  if (!given) return std::nullopt;
  std::vector<Column> columns;
  if (given->json().is_object()) {
    for (const auto& [key, label] : given->Members())
      columns.push_back({key, label.Text()});
  } else {
    for (const Field& key : given->Items())
      columns.push_back({key.Name(), key.Name()});
  }
  return columns;
}

}  // namespace

SettingList ProgressSettings() {
  return {{"progress", takes::Object(ColumnSettings),
           "The live table's columns: keys, or keys with labels."}};
}

ProgressSpec ReadProgress(const Field& progress) {
  AllowSettings(progress, ColumnSettings());
  return {ReadColumns(progress.Find("metrics")),
          ReadColumns(progress.Find("params"))};
}

}  // namespace tune::internal
