#include "dashboard/config_cells.h"

#include <string>
#include <utility>

#include "base/table.h"
#include "dashboard/dashboard.h"

namespace tune::internal {
namespace {

// Flatten would not do, as it cannot tell a key with a "/" from a nested one.
template <typename Visitor>
void VisitConfigLeaves(const Json& object, Strings& path,
                       const Visitor& visit) {
  for (auto member = object.begin(); member != object.end(); ++member) {
    path.push_back(member.key());
    if (member->is_object() && !member->empty()) {
      VisitConfigLeaves(*member, path, visit);
    } else {
      visit(*member);
    }
    path.pop_back();
  }
}

}  // namespace

Json CellOf(const Json& value) {
  constexpr size_t kLongestWhole = 10'000;
  constexpr size_t kStartLength = 200;
  std::string text = Dump(value);
  if (text.size() <= kLongestWhole) return text;
  return {{"cut", Truncate(text, kStartLength)}};
}

ConfigCells::ConfigCells(const std::vector<ConfigPtr>& configs) {
  struct Seen {
    const Json* first = nullptr;
    size_t times = 0;
  };
  std::map<Strings, Seen> all;
  Strings path;
  for (const ConfigPtr& config : configs) {
    VisitConfigLeaves(*config, path, [&](const Json& value) {
      Seen& seen = all.try_emplace(path, Seen{&value}).first->second;
      if (*seen.first == value &&
          seen.first->is_number_float() == value.is_number_float())
        ++seen.times;
    });
  }
  constexpr size_t kMostBytes = 300'000;
  size_t bytes = 0;
  for (const bool varies : {true, false}) {
    for (const auto& [keys, seen] : all) {
      if (varies != (seen.times < configs.size())) continue;
      Json parameter = {{"path", keys}};
      if (!varies) parameter["constant"] = CellOf(*seen.first);
      bytes += DumpForPage(parameter).size();
      if (bytes > kMostBytes) {
        is_whole_ = false;
        return;
      }
      if (varies) places_[keys] = parameters_.size();
      parameters_.push_back(std::move(parameter));
    }
  }
}

Json ConfigCells::CellsOf(const Json& config) const {
  Json::array_t cells(places_.size());
  Strings path;
  VisitConfigLeaves(config, path, [&](const Json& value) {
    if (const auto place = places_.find(path); place != places_.end())
      cells[place->second] = CellOf(value);
  });
  return cells;
}

}  // namespace tune::internal
