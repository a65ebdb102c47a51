// How settings differ, between experiments or between the runs of one.
#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <variant>

#include "base/table.h"
#include "dashboard/parts.h"
#include "model/stored_trainable.h"

namespace tune::internal {

Json SettingsDifferences(const std::vector<Json>& settings) {
  constexpr size_t kLongestSetting = 2000;
  std::map<std::string, Json::array_t> all;
  for (size_t i = 0; i < settings.size(); ++i) {
    for (const auto& [key, value] : Flatten(settings[i]))
      all.try_emplace(key, settings.size()).first->second[i] = Dump(*value);
  }
  // Each experiment has this file in its own folder.
  all.erase(std::string("files/") + kPythonFunctionName);
  Json differences = Json::array();
  for (auto& [key, values] : all) {
    if (std::cmp_equal(std::count(values.begin(), values.end(), values[0]),
                       values.size()))
      continue;
    for (Json& value : values) {
      if (value.is_string())
        value = Truncate(value.get<std::string>(), kLongestSetting);
    }
    differences.push_back({{"key", key}, {"values", values}});
  }
  return differences;
}

void AddAmendments(const RankedRecord& record, Json& data) {
  Json amendments = Json::array();
  Json before;
  TrialId next_trial = 0;
  record.reader.ReadFacts(
      0, record.reader.LastId(), [&](double time, Entry&& entry) {
        if (const auto* created = std::get_if<TrialCreated>(&entry))
          next_trial = created->trial + 1;
        const auto* run = std::get_if<RunStarted>(&entry);
        if (run == nullptr) return;
        if (!run->amended.empty()) {
          amendments.push_back(
              {{"first_trial", next_trial},
               {"time", time},
               {"changes", SettingsDifferences({before, run->settings})}});
        }
        before = run->settings;
      });
  data["amendments"] = std::move(amendments);
}

}  // namespace tune::internal
