#include "base/setting.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <sstream>
#include <stdexcept>
#include <string>

namespace tune::internal {
namespace {

Json ReadOneValue(const SettingType& type, const Field& field) {
  using enum SettingType::Kind;
  switch (type.kind) {
    case kFlag:
      return field.Bool();
    case kInteger: {
      const int64_t value = field.Integer(static_cast<int64_t>(type.low));
      if (static_cast<double>(value) > type.high)
        field.Expected("at most " + FormatNumber(type.high));
      return value;
    }
    case kNumber:
      if (type.excludes_low) field.NumberAbove(type.low);
      return std::isinf(type.low) && std::isinf(type.high)
                 ? field.Number()
                 : field.NumberIn(type.low, type.high);
    case kBytes:
      return field.Bytes();
    case kName:
      return field.Name();
    case kWord:
      return field.OneOf(type.Words());
    case kObject:
    case kChoice:
    case kCustom:
      break;
  }
  return field.json();
}

Strings KeyNames(const SettingList& settings) {
  Strings names;
  names.reserve(settings.size());
  for (const Setting& setting : settings) names.emplace_back(setting.name);
  return names;
}

}  // namespace

Json SettingType::Read(const Field& field) const {
  if (!is_list) return ReadOneValue(*this, field);
  Json list = Json::array();
  for (const Field& item : field.Items())
    list.push_back(ReadOneValue(*this, item));
  return list;
}

Strings SettingType::Words() const {
  Strings all;
  std::istringstream stream(words);
  for (std::string word; std::getline(stream, word, '|');) all.push_back(word);
  return all;
}

SettingList SettingType::KeysIn(const Json& value) const {
  if (kind == Kind::kObject) return settings();
  if (kind != Kind::kChoice) return {};
  const auto type = value.find("type");
  SettingList all;
  for (const Variant& variant : variants()) {
    SettingList own = SettingsOf(variant);
    if (type != value.end() && Lower(FormatValue(*type)) == variant.name)
      return own;
    all.insert(all.end(), own.begin(), own.end());
  }
  return all;
}

Json ReadSetting(const Field& object, const Setting& setting) {
  const Field given = object.Get(setting.name);
  const auto time_attr = object.Find("time_attr");
  if (setting.type.kind != SettingType::Kind::kNumber ||
      !given.json().is_string() ||
      !(CountsSeconds(setting.name) ||
        (time_attr && CountsSeconds(FormatValue(time_attr->json())))))
    return setting.type.Read(given);
  const Json seconds = given.Seconds(setting.type.low, setting.type.high);
  return setting.type.Read(Field(seconds, given.key()));
}

SettingList JoinSettings(std::initializer_list<SettingList> lists) {
  SettingList all;
  for (const SettingList& list : lists)
    all.insert(all.end(), list.begin(), list.end());
  return all;
}

const Setting* FindSetting(const SettingList& settings, std::string_view name) {
  const auto found = std::ranges::find(settings, name, &Setting::name);
  return found == settings.end() ? nullptr : &*found;
}

void AllowSettings(const Field& object, const SettingList& settings) {
  object.AllowKeys(KeyNames(settings));
}

size_t ReadVariant(const Field& object, const Variants& variants) {
  const Strings names = NamesOf(variants);
  const size_t index =
      std::ranges::find(names, object.Get("type").OneOf(names)) - names.begin();
  Strings keys = KeyNames(SettingsOf(variants[index]));
  keys.insert(keys.begin(), "type");
  object.AllowKeys(keys);
  return index;
}

Strings NamesOf(const Variants& variants) {
  Strings names;
  names.reserve(variants.size());
  for (const Variant& variant : variants) names.emplace_back(variant.name);
  return names;
}

SettingList SettingsOf(const Variant& variant) {
  return variant.settings == nullptr ? SettingList() : variant.settings();
}

void setting_detail::Read(const Field& object, const SettingList& settings,
                          const std::type_info& type, void* owner) {
  for (const Setting& setting : settings) {
    if (setting.target.owner == nullptr) continue;
    if (*setting.target.owner != type) {
      throw std::logic_error(std::string(setting.name) +
                             " is declared as a member of another struct");
    }
    if (setting.required || object.Find(setting.name))
      setting.target.assign(ReadSetting(object, setting), owner);
  }
}

}  // namespace tune::internal
